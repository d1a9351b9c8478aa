import asyncio

from pagenerator.responder import Decoding, Prompt
from pagenerator.server import batching
from pagenerator.server.batching import Batcher


def while_busy(parrot, requests):
    """The outcomes of (queries, style) requests that arrive while the model is at work."""

    async def scenario():
        batcher = Batcher(parrot)

        def send(queries, style):
            prompts = [Prompt(query) for query in queries]
            return asyncio.create_task(batcher.respond(prompts, Decoding(style=style)))

        parrot.gate.clear()
        first = send(["first"], 1)
        await asyncio.to_thread(parrot.busy.wait)
        waiting = [send(*request) for request in requests]
        await asyncio.sleep(0)
        parrot.gate.set()
        await first
        outcomes = await asyncio.gather(*waiting, return_exceptions=True)
        assert await send(["last"], 1) == ["None 0 1.0 last"]
        return outcomes

    return asyncio.run(scenario())


def test_waiting_requests_with_one_decoding_are_one_batch(parrot):
    outcomes = while_busy(parrot, [("ab", 1), ("c", 2), ("d", 1)])
    assert outcomes == [["None 0 1.0 a", "None 0 1.0 b"], ["None 0 2.0 c"], ["None 0 1.0 d"]]
    batches = ["".join(prompt.query for prompt in prompts) for prompts, _ in parrot.calls]
    assert batches == ["first", "abd", "c", "last"]


def test_a_bad_request_fails_alone(parrot):
    a, bad, b, c = while_busy(parrot, [("a", 1), (["crash"], 1), ("b", 1), ("c", 1)])
    assert isinstance(bad, RuntimeError)
    assert a + b + c == [f"None 0 1.0 {query}" for query in "abc"]


def test_overload_is_refused_and_passes(parrot, monkeypatch):
    monkeypatch.setattr(batching, "MOST_ROWS", 4)
    fits, too_much, still_fits = while_busy(parrot, [("ab", 1), ("cd", 1), ("e", 1)])
    assert (len(fits), too_much.status_code, len(still_fits)) == (2, 429, 1)
