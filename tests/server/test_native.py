import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pagenerator.responder import Decoding, Prompt
from pagenerator.server.voices import Voices
from pagenerator.speakers import Speaker


def test_a_batch_reaches_the_model_as_asked(client, parrot):
    prompts = [
        {"query": "hi", "speaker": "ana"},
        {"query": "你好 😀", "speaker": "josé", "seed": 0},
        {"query": "yo", "seed": -(10**30)},
    ]
    body = {"prompts": prompts, "seed": 7, "style": 2, "beams": 3}
    replies = client.post("/v1/replies", json=body).json()["replies"]
    expected = [Prompt("hi", "Ana", 7), Prompt("你好 😀", "a/b", 0), Prompt("yo", None, -(10**30))]
    assert parrot.calls == [(expected, Decoding(style=2, search="beam", beams=3))]
    assert replies[0] == {"query": "hi", "reply": "Ana 7 2.0 hi", "speaker": "Ana", "seed": 7}
    assert [reply["seed"] for reply in replies] == [7, 0, -(10**30)]


def test_a_random_seed_is_reported_and_gives_the_reply_again(client):
    first, second = client.post("/v1/replies", json={"prompts": [{"query": "a"}] * 2}).json()[
        "replies"
    ]
    assert first["seed"] != second["seed"]
    again = client.post("/v1/replies", json={"prompts": [{"query": "a"}], "seed": first["seed"]})
    assert again.json()["replies"] == [first]


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ('{"prompts": [{"query": "a", "speaker": "Anna"}]}', 400, "Did you mean Ana"),
        ('{"prompts": [{"query": "a", "speaker": "Sam"}]}', 400, "Casablanca"),
        ('{"prompts": [{"query": "a", "speaker": "\\ud800"}]}', 400, "prompts.0.speaker"),
        ('{"prompts": [{"query": "\\ud800"}]}', 400, "prompts.0.query"),
        ('{"prompts": [{"query": "a"}], "stile": 2}', 400, "stile"),
        ('{"prompts": [{"query": "a"}], "style": NaN}', 400, "style"),
        ('{"prompts": [{"query": "refuse"}]}', 400, "The parrot refuses."),
        ('{"prompts": []}', 400, "prompts"),
        ('{"prompts": [', 400, "not JSON"),
        ("[" * 100_000, 400, "nested too deeply"),
        ('{"seed": ' + "1" * 5000 + "}", 400, "too many digits"),
        (b'{"query": "caf\xe9"}', 400, "UTF-8"),
        ('{"' + "a" * 100_000 + '": 1}', 400, "; " + "a" * 100 + ": Extra"),
        ("", 400, "body"),
        ('{"prompts": [{"query": "' + "a" * 20_001 + '"}]}', 413, "20000"),
        ('{"prompts": [' + ",".join(['{"query": "a"}'] * 1025) + "]}", 413, "1024"),
        (
            '{"search": "beam", "beams": 100, "prompts": ['
            + ",".join(['{"query": "a"}'] * 11)
            + "]}",
            413,
            "1,100",
        ),
    ],
    ids=lambda value: str(value)[:40],
)
def test_mistakes_are_explained(client, body, status, words):
    response = client.post(
        "/v1/replies", content=body, headers={"content-type": "application/json"}
    )
    assert response.status_code == status
    assert words in response.json()["error"]["message"]


def test_a_form_is_told_to_be_json(client):
    response = client.post("/v1/replies", data={"query": "a"})
    assert response.status_code == 415
    assert "application/json" in response.json()["error"]["message"]


FIELDS = [
    "prompts",
    "query",
    "speaker",
    "seed",
    "style",
    "messages",
    "role",
    "content",
    "stop",
    "n",
]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5) | st.just("user"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner),
    max_leaves=6,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from(FIELDS), JSON, max_size=2))
def test_no_body_fails_the_server(client, changes):
    native = {"prompts": [{"query": "a"}]}
    chat = {"messages": [{"role": "user", "content": "a"}]}
    for path, body in (("/v1/replies", native), ("/v1/chat/completions", chat)):
        assert client.post(path, json=body | changes).status_code in (200, 400)


def test_speakers_are_paged(client):
    assert client.get("/v1/speakers", params={"search": "SAM", "offset": 1}).json() == {
        "model": "parrot",
        "total": 2,
        "speakers": [{"id": "u2", "name": "Sam", "replies": 60, "note": "Ghost"}],
    }
    assert len(client.get("/v1/speakers?limit=3").json()["speakers"]) == 3


def test_search_among_many_puts_the_closest_name_first(make_parrot):
    crowd = [Speaker(f"u{n}", f"Voice {n}", 9) for n in range(100_000)]
    named = [Speaker(name, name, 1, "Brazil") for name in ("Joanne", "Annette", "Ánn", "阿安")]
    voices = Voices(make_parrot(crowd + named))

    def search(text):
        return [speaker.id for speaker in voices.search(text)]

    assert search(" ann ") == ["Ánn", "Annette", "Joanne"]
    assert search("brazil jo") == ["Joanne"]
    assert search("安") == ["阿安"]
    assert search("voice 99999") == ["u99999"]


def test_health_and_schema(client):
    assert client.get("/health").json() == {"status": "ok"}
    assert {"/v1/replies", "/v1/chat/completions"} <= client.get("/openapi.json").json()[
        "paths"
    ].keys()
