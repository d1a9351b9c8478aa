"""The chat routes, through the official client."""

import openai
import pytest

from pagenerator.responder import Decoding, Prompt
from pagenerator.server import batching
from pagenerator.server.address import Address
from pagenerator.server.app import model_app

HELLO = [{"role": "user", "content": "hello there"}]


def connect(url, key="unused"):
    transport = openai.DefaultHttpxClient(trust_env=False, verify=False)
    return openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0, http_client=transport)


@pytest.fixture
def api(url):
    with connect(url) as opened:
        yield opened


@pytest.fixture
def complete(api):
    defaults = {"model": "Ana", "messages": HELLO, "seed": 5}
    return lambda **options: api.chat.completions.create(**defaults | options)


def test_each_speaker_is_a_model(api):
    assert [model.id for model in api.models.list()] == ["Ana", "Ben", "u1", "u2", "a/b"]
    assert api.models.retrieve("a/b").name == "José (a/b)"
    assert api.models.retrieve("ben").id == "Ben"


def test_the_last_user_message_is_answered(complete, parrot):
    parts = [
        {"type": "text", "text": "look"},
        {"type": "image_url", "image_url": {"url": "data:,"}},
        {"type": "text", "text": "nice?"},
    ]
    messages = [
        {"role": "system", "content": "Be brief."},
        *HELLO,
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "user", "content": parts, "name": "me"},
        {"role": "assistant", "content": "Well"},
    ]
    completion = complete(model="ana", messages=messages, presence_penalty=1, user="x")
    openai.types.chat.ChatCompletion.model_validate(completion.to_dict())
    assert parrot.calls == [([Prompt("look\nnice?", "Ana", 5)], Decoding())]
    [choice] = completion.choices
    assert (choice.message.content, choice.finish_reason) == ("Ana 5 1.0 look\nnice?", "stop")
    assert (completion.usage.prompt_tokens, completion.usage.total_tokens) == (2, 7)


@pytest.mark.parametrize(
    ("options", "decoding"),
    [
        ({"temperature": 0, "top_p": 1}, {"search": "greedy"}),
        ({"temperature": 1e-30}, {"search": "greedy"}),
        ({"temperature": 1, "top_p": 0}, {"search": "greedy"}),
        ({"temperature": None, "max_tokens": None, "n": None, "stop": None}, {}),
        ({"temperature": 0.7}, {"search": "sample", "temperature": 0.7}),
        ({"top_p": 0.5}, {"search": "sample", "top_p": 0.5}),
        ({"max_tokens": 4096}, {"max_tokens": 256}),
        ({"max_completion_tokens": 9}, {"max_tokens": 9}),
        ({"extra_body": {"style": 0}}, {"style": 0}),
    ],
)
def test_options_mean_what_clients_expect(complete, parrot, options, decoding):
    complete(**options)
    assert parrot.calls[0][1] == Decoding(**decoding)


def test_without_a_seed_only_temperature_zero_repeats(complete):
    def replies(**options):
        return {complete(seed=None, **options).choices[0].message.content for _ in range(2)}

    assert (len(replies()), len(replies(temperature=0))) == (2, 1)


def test_choices_stops_and_length(complete):
    choices = complete(n=2, stop=["", "there", " hello"]).choices
    assert [(c.index, c.message.content) for c in choices] == [(0, "Ana 5 1.0"), (1, "Ana 6 1.0")]
    assert complete(stop="Ana").choices[0].message.content == ""
    assert complete(max_tokens=2).choices[0].finish_reason == "length"


def test_a_stream_adds_up_to_the_plain_reply(api, complete):
    messages = [{"role": "user", "content": "a\n\ndata: [DONE]\u2028 你好 😀 "}]
    plain = complete(messages=messages, n=2)
    with api.chat.completions.stream(
        model="Ana", messages=messages, seed=5, n=2, stream_options={"include_usage": True}
    ) as stream:
        words = [event for event in stream if event.type == "content.delta"]
        streamed = stream.get_final_completion()
    assert len(words) > 4
    assert streamed.usage == plain.usage
    for ours, theirs in zip(streamed.choices, plain.choices, strict=True):
        assert (ours.message.role, ours.finish_reason) == ("assistant", "stop")
        assert ours.message.content == theirs.message.content
    assert all(chunk.choices for chunk in complete(stream=True))


def test_a_model_can_be_a_blend_or_the_neutral_voice(api, complete, parrot):
    assert complete(model="ana:3,Ben:1").model == api.models.retrieve("ana:3,Ben:1").id
    complete(model="")
    assert [prompts[0].speaker for prompts, _ in parrot.calls] == ["ana:3,Ben:1", None]


@pytest.mark.parametrize(
    ("options", "status", "param", "words"),
    [
        ({"model": "Anna"}, 404, "model", "Did you mean Ana"),
        ({"model": "Sam", "stream": True}, 404, "model", "Ghost"),
        ({"messages": [{"role": "system", "content": "a"}]}, 400, "messages", "'user'"),
        ({"temperature": 3}, 400, "temperature", "2"),
        ({"extra_body": {"style": 9}}, 400, "style", "5"),
        ({"messages": [{"role": "user", "content": "a" * 20_001}]}, 413, "messages", "20,000"),
        ({"messages": [{"role": "user", "content": "a" * 2**21}]}, 413, None, "bytes"),
        ({"messages": [{"role": "user", "content": "crash"}]}, 500, None, "failed"),
    ],
)
def test_errors_reach_the_client(complete, options, status, param, words):
    with pytest.raises(openai.APIStatusError) as caught:
        complete(**options)
    assert (caught.value.status_code, caught.value.param) == (status, param)
    assert words in caught.value.body["message"]


@pytest.mark.parametrize("messages", [[1] * 9, [{"role": "user", "content": [1] * 9}]])
def test_checking_a_list_stops_at_its_first_bad_item(client, messages):
    response = client.post("/v1/chat/completions", json={"messages": messages})
    assert response.status_code == 400
    assert ".0: " in response.json()["error"]["message"]
    assert ".1: " not in response.json()["error"]["message"]


def test_a_wrong_key_and_overload_raise_their_own_errors(host, parrot, monkeypatch):
    url = host(model_app(parrot, Address(), "right"))
    with connect(url, "wrong") as api, pytest.raises(openai.AuthenticationError):
        api.models.list()
    monkeypatch.setattr(batching, "MOST_ROWS", 1)
    with connect(url, "right") as api, pytest.raises(openai.RateLimitError):
        api.chat.completions.create(model="Ana", messages=HELLO, n=2)
