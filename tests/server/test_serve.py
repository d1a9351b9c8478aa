"""The whole command, with a real model."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx

import pagenerator

LINES = ["dinner at eight?", "where are you", "see you soon", "what a day", "call me later"]


def test_concurrent_seeded_requests_get_the_command_lines_replies(cli, tmp_path):
    data, folder = tmp_path / "pairs.jsonl", tmp_path / "model"
    pairs = [
        {
            "query": f"{LINES[n % 5]} {n}",
            "reply": LINES[n * n % 5],
            "speaker": ("Ana", "Ben")[n % 2],
        }
        for n in range(100)
    ]
    data.write_text("".join(json.dumps(pair) + "\n" for pair in pairs))
    pagenerator.train(data, out=folder, preset="tiny", steps=5)
    asked = [(LINES[seed % 5], ("ana", "Ben")[seed % 2], seed * 10**9) for seed in range(8)]
    options = ("--temperature", 1.5, "--style", 2, "--json")
    expected = [
        json.loads(cli("reply", folder, query, "--speaker", who, "--seed", seed, *options).out)[
            "reply"
        ]
        for query, who, seed in asked
    ]
    assert len(set(expected)) == len(asked)

    def both_routes(query, who, seed):
        shared = {"seed": seed, "temperature": 1.5, "style": 2}
        native = client.post(
            "/v1/replies", json={"prompts": [{"query": query, "speaker": who}], **shared}
        )
        messages = [{"role": "user", "content": query}]
        chat = client.post(
            "/v1/chat/completions", json={"model": who, "messages": messages, **shared}
        )
        return native.json()["replies"][0]["reply"], chat.json()["choices"][0]["message"]["content"]

    command = [sys.executable, "-m", "pagenerator", "serve", folder, "--port", "0"]
    environment = os.environ | {"PAGENERATOR_API_KEY": "sesame"}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127.0.0.1:\d+", server.stderr.readline())[0]
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                assert client.get("/v1/models").status_code == 401
                client.headers["authorization"] = "Bearer sesame"
                with ThreadPoolExecutor(8) as pool:
                    answers = list(pool.map(both_routes, *zip(*asked, strict=True)))
            server.terminate()
            logged = server.stderr.read()
        finally:
            server.kill()
    assert answers == [(reply, reply) for reply in expected]
    assert not any(text in logged for text in ("Traceback", "sesame", *LINES))
