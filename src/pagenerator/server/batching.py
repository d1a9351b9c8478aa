"""Running one model for many clients: whatever waits while it works is its next batch."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from pagenerator.memory import release_freed_memory
from pagenerator.responder import Decoding, Prompt, Responder
from pagenerator.server.refusals import Refusal, overloaded

# Load is counted in rows of the decoder: one for a reply, or one for each of its beams.
MOST_ROWS_A_REQUEST = 1024
MOST_ROWS = 4096
_BATCHES_A_RELEASE = 16


class _Job(NamedTuple):
    prompts: Sequence[Prompt]
    replies: asyncio.Future[list[str]]


class Batcher:
    """The only caller of a responder, which need not be thread-safe."""

    def __init__(self, responder: Responder) -> None:
        self._responder = responder
        self._thread = ThreadPoolExecutor(1, "responder")
        self._waiting: dict[Decoding, list[_Job]] = {}  # longest-waiting first
        self._rows = self._batches = 0
        self._worker: asyncio.Task[None] | None = None

    async def respond(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[str]:
        """One reply for each prompt. An idle model starts on them at once.

        Raises:
            Refusal: If the request is too large, or too much is waiting.
        """
        rows = len(prompts) * (decoding.beams if decoding.search == "beam" else 1)
        if rows > MOST_ROWS_A_REQUEST:
            raise Refusal(
                413,
                f"A request may ask for {MOST_ROWS_A_REQUEST:,} replies, counting each beam as "
                f"one, and this asks for {rows:,}. Send fewer prompts at once.",
            )
        if self._rows + rows > MOST_ROWS:
            raise overloaded()
        job = _Job(prompts, asyncio.get_running_loop().create_future())
        self._waiting.setdefault(decoding, []).append(job)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        self._rows += rows
        try:
            return await asyncio.shield(job.replies)
        finally:
            self._rows -= rows

    async def _work(self) -> None:
        while self._waiting:
            decoding = next(iter(self._waiting))
            await self._run(self._waiting.pop(decoding), decoding)
            self._batches += 1
            if self._batches % _BATCHES_A_RELEASE == 0:
                self._thread.submit(release_freed_memory)

    async def _run(self, jobs: list[_Job], decoding: Decoding) -> None:
        prompts = [prompt for job in jobs for prompt in job.prompts]
        try:
            replies = await asyncio.wrap_future(
                self._thread.submit(self._responder.respond, prompts, decoding)
            )
        except Exception as error:
            if len(jobs) == 1:
                jobs[0].replies.set_exception(error)
                return
            # Halving finds the job at fault, and serves the others.
            await self._run(jobs[: len(jobs) // 2], decoding)
            await self._run(jobs[len(jobs) // 2 :], decoding)
            return
        unclaimed = iter(replies)
        for job in jobs:
            job.replies.set_result([next(unclaimed) for _ in job.prompts])
