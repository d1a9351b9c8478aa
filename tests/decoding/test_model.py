import math
from collections import Counter

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import plain_encode, plain_log_probability, plain_logits, random_model

from pagenerator import Decoding, InputError, Prompt
from pagenerator.corpus.masking import PLACEHOLDERS
from pagenerator.decoding import shortlist
from pagenerator.decoding.constraints import BLANK, Spelling
from pagenerator.decoding.guidance import (
    COMMONNESS,
    GUIDED_TOKENS,
    PLAUSIBLE,
    REPETITION,
    TEMPERATURE,
)
from pagenerator.decoding.scoring import log_likelihoods
from pagenerator.model.network import UNKNOWN
from pagenerator.model.noise import Noise
from pagenerator.model.sequences import Padded
from pagenerator.model.tokenizer import END
from pagenerator.model.variants import VARIANTS

GUIDED = random_model("guided", guidance=1.0)
PROMPTS = [
    Prompt(query, speaker, seed)
    for seed, query in enumerate(["the lazy dog", "你好", "Where were we? over the quick fox", ""])
    for speaker in ("Ana", "Cy", None)
]
SEARCHES = [Decoding(search=search, max_tokens=12) for search in (None, "greedy", "sample", "beam")]


def ids(model, text):
    return [*model.tokenizer.encode([text])[0], END]


def at_the_prior_mean(model, query, row):
    network, voice = model.network, model.network.voices[row]
    summary = plain_encode(network, ids(model, query))[0]
    return network.prior(summary, voice).mean if model.latent else torch.zeros(0), voice


def plain_next(model, query, row, reply, strength, repeats=True):
    """The scores of the token after `reply`, over the whole vocabulary."""
    speaker, unknown = (
        plain_logits(
            model.network, ids(model, query), [*reply, END], *at_the_prior_mean(model, query, r)
        )[-1].log_softmax(0)
        for r in (row, UNKNOWN)
    )
    spelling, states = Spelling(model.tokenizer.spellings, torch.device("cpu")), [BLANK]
    for token in reply:
        states = spelling.advance(states, [token])
    penalties = spelling.penalties(torch.tensor(states).numpy())
    scores = unknown + strength * (speaker - unknown) + penalties
    if strength <= 1 and not model.variant.guided:
        return scores
    judge = speaker + penalties if strength > 1 else scores.clone()
    best = judge.topk(GUIDED_TOKENS).values
    scores[judge < max(best[0] + math.log(PLAUSIBLE), best[-1])] = -math.inf
    if model.variant.guided:
        scores -= COMMONNESS * model.network.backbone.output_bias
        scores[END] -= model.description.end_penalty
        scores[list(set(reply))] -= 0 if repeats else REPETITION
    return scores.log_softmax(0)


@pytest.mark.parametrize(
    ("name", "strength"),
    [*((name, 1) for name in VARIANTS), ("guided", 0.4), ("guided", 2.5), ("cvae", 2)],
)
def test_greedy_replies_are_those_of_the_plain_computation(name, strength):
    model, queries = random_model(name), ["the lazy dog", "Where were we? over the quick fox"]
    decoding = Decoding(search="greedy", style=strength, noise=0, repeats=True, max_tokens=6)
    found = model.respond([Prompt(query, "Ben") for query in queries], decoding)
    for query, text in zip(queries, found, strict=True):
        reply = []
        while len(reply) < 6 and END not in reply:
            reply.append(int(plain_next(model, query, 2, reply, strength).argmax()))
        assert text == model.tokenizer.decode(reply)


def test_a_guided_models_own_search_draws_from_the_plain_scores():
    model, draws = random_model("guided-speaker", guidance=0.5), 3000
    replies = model.respond(
        [Prompt("fox", "Ben", seed) for seed in range(draws)], Decoding(max_tokens=1)
    )
    chances = (plain_next(model, "fox", 2, [], 1.5) / TEMPERATURE).softmax(0)
    expected = Counter()
    for token in chances.nonzero()[:, 0].tolist():
        expected[model.tokenizer.decode([token]) or "…"] += chances[token].item()
    assert len(set(replies)) > 2
    assert {text: replies.count(text) / draws for text in expected} == pytest.approx(
        expected, abs=0.03
    )


def test_a_guided_model_shuns_tokens_that_it_has_said():
    model, reply = random_model("guided-speaker"), []
    (fox,), (dog,) = model.tokenizer.encode(["fox", "dog"])
    model.network.backbone.words[dog] = model.network.backbone.words[fox]
    model.network.backbone.output_bias[[fox, dog]] = torch.tensor([50.5, 50.0])
    for _ in range(3):
        reply.append(int(plain_next(model, "we", 2, reply, 1, repeats=False).argmax()))
    assert reply == [fox, dog, fox]
    assert model.reply("we", "Ben", search="greedy", max_tokens=3) == "fox dog fox"


@pytest.mark.parametrize(("name", "strength"), [("cvae", 1), ("guided", 1), ("guided", 2.5)])
def test_beam_replies_are_those_of_a_plain_beam(name, strength):
    model, query, beams = random_model(name), "the lazy dog", [(0.0, [])]
    for _ in range(5):
        extended = []
        for total, reply in beams:
            scores = plain_next(model, query, 1, reply, strength).tolist()
            extended += [(total + s, [*reply, t]) for t, s in enumerate(scores) if t != END]
        beams = sorted(extended, reverse=True)[:3]
    options = {"style": strength, "noise": 0, "repeats": True, "min_tokens": 5, "max_tokens": 5}
    assert model.reply(query, "Ana", beams=3, **options) == model.tokenizer.decode(beams[0][1])


@pytest.mark.parametrize("decoding", SEARCHES)
def test_a_seeded_reply_does_not_depend_on_its_batch(decoding):
    alone = [GUIDED.respond([prompt], decoding)[0] for prompt in PROMPTS]
    assert GUIDED.respond(PROMPTS, decoding) == alone
    assert GUIDED.respond(PROMPTS[::-1] * 30, decoding) == alone[::-1] * 30
    assert len(set(alone)) > len(alone) // 2


def test_the_seed_changes_the_reply():
    assert len({GUIDED.reply("hello", "Ana", seed) for seed in (0, 1, -1, 2**80)}) == 4


@settings(max_examples=25)
@given(st.text(st.characters()), st.integers(), st.sampled_from(SEARCHES))
def test_even_an_untrained_model_replies_with_clean_text(query, seed, decoding):
    (reply,) = GUIDED.respond([Prompt(query, "Ana", seed)], decoding)
    assert reply.strip()
    assert not any(mark in reply for mark in (*PLACEHOLDERS, "<end>", "\ufffd", "\x1b"))


def test_a_model_that_wants_to_stop_loop_or_leak_cannot():
    model = random_model("s2sa")
    (fox,), (link,) = model.tokenizer.encode(["fox", "<link>"])
    model.network.backbone.output_bias[[END, link, fox]] += torch.tensor([90.0, 70.0, 50.0])
    assert model.reply("hello") == "fox"
    assert model.reply("hello", min_tokens=9, repeats=True) == " ".join(["fox"] * 9)
    assert "fox fox fox fox" not in model.reply("hello", min_tokens=9)


def test_rare_tokens_are_left_out_unless_asked_for(monkeypatch):
    model = random_model("s2sa")
    ((fox,),) = model.tokenizer.encode(["fox"])
    model.network.backbone.output_bias[fox] += 50
    monkeypatch.setattr(shortlist, "COMMON_TOKENS", fox)
    assert model.reply("hello", max_tokens=1, rare_tokens=True) == "fox"
    assert model.reply("hello", max_tokens=1) != "fox"


def test_style_zero_is_the_neutral_voice_and_a_whole_share_is_the_speaker():
    neutral = GUIDED.reply("hello", None, seed=1)
    assert GUIDED.reply("hello", "Ana", seed=1, style=0) == neutral
    assert GUIDED.reply("hello", "Ana", seed=1) != neutral
    plain = {"noise": 0, "search": "greedy"}
    assert GUIDED.reply("hello", "Ana:1,Ben:0", **plain) == GUIDED.reply("hello", "Ana", **plain)
    with pytest.raises(InputError, match="Did you mean Ana"):
        GUIDED.reply("hello", "Anna", style=0)


@pytest.mark.parametrize("name", ["s2sa", "fact-bias", "guided-speaker"])
def test_scores_are_the_plain_log_probabilities(name):
    model, candidates = random_model(name), [["the dog", "", "你好 over the fox"], [], ["we"]]
    prompts = [Prompt(query, "Ben") for query in ("the quick brown fox", "a", "dog")]
    found = model.score(prompts, candidates)
    for prompt, texts, scores in zip(prompts, candidates, found, strict=True):
        query, condition = ids(model, prompt.query), at_the_prior_mean(model, prompt.query, 2)
        expected = [
            plain_log_probability(model.network, query, ids(model, text), *condition).item()
            for text in texts
        ]
        assert scores == pytest.approx(expected, rel=1e-5)
    assert model.log_likelihood(prompts[2:], ["we"]) == pytest.approx(found[2], rel=1e-5)


def test_a_latent_model_scores_a_prompts_candidates_under_one_z():
    first, second = GUIDED.score([Prompt("a", "Ana", 1), Prompt("a", "Ana", 2)], [["we", "we"]] * 2)
    assert first[0] == pytest.approx(first[1])
    assert first[0] != pytest.approx(second[0])


@torch.inference_mode()
def test_importance_sampling_agrees_with_integration_over_z():
    model = random_model("cvae", latent_size=1)
    network, query, reply = model.network, ids(model, "the fox"), ids(model, "lazy dog")
    voice, grid = network.voices[1], torch.linspace(-7, 7, 141)
    prior = network.prior(plain_encode(network, query)[0], voice)
    density = torch.distributions.Normal(prior.mean, prior.deviation).log_prob(grid)
    joint = torch.stack(
        [plain_log_probability(network, query, reply, z[None], voice) for z in grid]
    )
    integral = (joint + density).logsumexp(0).item() + math.log(0.1)

    queries = network.backbone.encode(Padded.of([query], network.device))
    output = shortlist.FrozenOutput(network.output_layer())
    found = log_likelihoods(network, output, queries, voice[None], Noise.of([0]), [reply], 4000)
    assert found.item() == pytest.approx(integral, abs=0.05)
