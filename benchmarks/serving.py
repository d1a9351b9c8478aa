"""Load `pagenerator serve` on loopback: latency for one client, rate for 32, and memory.

It starts its own server, on a free port, and sends a fixed number of chat requests: the test
queries of --data, each for one of the model's speakers and with a seed of its own.
"""

import argparse
import asyncio
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import count, cycle, islice
from pathlib import Path
from statistics import mean, median, quantiles
from typing import NamedTuple
from urllib.request import ProxyHandler, build_opener

from measure import PAGENERATOR, progress, report, run

CLIENTS = 32
LONE_REQUESTS = 300
ROUNDS = 10


class Load(NamedTuple):
    """What some requests cost and gave."""

    rate: float
    milliseconds: list[float]
    reply_tokens: list[int]


def chat_requests(port: int, queries: list[str]) -> Iterator[bytes]:
    """Endless different requests, as they go on the wire."""
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/v1/models") as response:
        speakers = [model["id"] for model in json.load(response)["data"]]
    for seed, query, speaker in zip(count(), cycle(queries), cycle(speakers)):
        messages = [{"role": "user", "content": query}]
        body = json.dumps({"model": speaker, "messages": messages, "seed": seed})
        yield (
            f"POST /v1/chat/completions HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
        ).encode()


async def load(port: int, requests: Iterator[bytes], clients: int) -> Load:
    """Send `requests` over plain sockets, as a full client would take a core from the server."""
    milliseconds, reply_tokens = [], []

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for request in requests:
            sent = time.perf_counter()
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            milliseconds.append((time.perf_counter() - sent) * 1000)
            if not head.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(f"A request failed: {body.decode()}")
            reply_tokens.append(json.loads(body)["usage"]["completion_tokens"])
        writer.close()

    start = time.perf_counter()
    await asyncio.gather(*(client() for _ in range(clients)))
    return Load(len(milliseconds) / (time.perf_counter() - start), milliseconds, reply_tokens)


def resident_megabytes(pid: int) -> float:
    """The memory that a process holds now, on Linux."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def measure(server: subprocess.Popen, queries: list[str], total: int) -> dict[str, object]:
    """Every figure, from a server that has just been started."""
    greeting = server.stderr.readline()
    if not (address := re.search(r"http://127\.0\.0\.1:(\d+)", greeting)):
        sys.exit(greeting + server.stderr.read())
    port = int(address[1])
    requests = chat_requests(port, queries)

    def send(number: int, clients: int) -> Load:
        return asyncio.run(load(port, islice(requests, number), clients))

    send(20, 1)
    lone = send(LONE_REQUESTS, 1).milliseconds
    rounds, megabytes = [], []
    for _ in range(ROUNDS):
        rounds.append(send(total // ROUNDS, CLIENTS))
        megabytes.append(resident_megabytes(server.pid))
        progress(f"{rounds[-1].rate:.0f} replies/s, {megabytes[-1]:.0f} MB")
    crowded = [ms for each in rounds for ms in each.milliseconds]
    return {
        "requests": len(crowded),
        "replies_per_second": median(each.rate for each in rounds),
        "crowded_p95_ms": quantiles(crowded, n=20)[-1],
        "lone_median_ms": median(lone),
        "lone_p95_ms": quantiles(lone, n=20)[-1],
        "reply_tokens": mean(tokens for each in rounds for tokens in each.reply_tokens),
        "megabytes": megabytes,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a model folder")
    parser.add_argument("--data", default="chitchat", help="the source of the queries")
    parser.add_argument("--requests", type=int, default=20_000, help="how many the clients send")
    arguments = parser.parse_args()

    pairs = run(PAGENERATOR, "convert", arguments.data, "--pairs", "--split", "test").out
    queries = [json.loads(line)["query"] for line in pairs.splitlines()]
    command = [PAGENERATOR, "serve", arguments.model, "--port", "0", "--api-key", ""]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            found = measure(server, queries, arguments.requests)
        finally:
            server.terminate()

    first, *_, last = found["megabytes"]
    total = found["requests"]
    rows = [
        [f"Replies/s, {CLIENTS} clients", f"{found['replies_per_second']:.0f}"],
        [f"p95, {CLIENTS} clients", f"{found['crowded_p95_ms']:.1f} ms"],
        ["Median, one client", f"{found['lone_median_ms']:.1f} ms"],
        ["p95, one client", f"{found['lone_p95_ms']:.1f} ms"],
        ["Mean reply", f"{found['reply_tokens']:.1f} tokens"],
        [f"Memory after {total // ROUNDS:,} requests", f"{first:.0f} MB"],
        [f"Memory after {total:,} requests", f"{last:.0f} MB"],
    ]
    report("serving", found, ["Serving", "Measured"], rows)


if __name__ == "__main__":
    main()
