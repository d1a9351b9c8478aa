import json
import math
from random import Random

import pytest
from evaluation.fakes import (
    FILLERS,
    HABITS,
    TOPICS,
    Blind,
    Constant,
    Habitual,
    Noisy,
    write_corpus,
    write_lines,
)

from pagenerator.corpus import read_corpus
from pagenerator.errors import InputError
from pagenerator.evaluation import evaluate
from pagenerator.evaluation.catalogue import METRICS
from pagenerator.evaluation.systems import COMMONEST, ECHO, REAL, unique_names
from pagenerator.responder import Decoding

PERSONA = ["attribution", "attribution_chars", "attribution_nameless", "uppl", "uppl_pooled"]


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    random, path = Random(0), tmp_path_factory.mktemp("vectors") / "vectors.txt"
    rows = ([w, *(str(random.gauss(0, 1)) for _ in range(20))] for w in [*TOPICS, *FILLERS])
    path.write_text("\n".join(map(" ".join, rows)))
    return path


@pytest.fixture(scope="module")
def report(corpus, vectors):
    models = {"habits": Habitual(), "blind": Blind(), "noisy": Noisy()}
    references = {"reference": Blind(), "other_seed": Blind()}
    return evaluate(models, corpus, vectors=vectors, metrics="all", **references)


def test_an_able_responder_gets_every_metric_with_its_control(report):
    controls = {f"{name}_control" for name, metric in METRICS.items() if metric.control}
    assert report["habits"].keys() == {*METRICS, *controls, "urank_other_seed"}
    assert all(score.low <= score.value <= score.high for score in report["habits"].values())


@pytest.mark.parametrize("metric", [*PERSONA, "udistinct1", "urank", "perplexity"])
def test_planted_habits_beat_their_control_and_blind_systems_do_not(report, metric):
    lead = report["habits"][metric].value - report["habits"][f"{metric}_control"].value
    assert lead * METRICS[metric].better > 0
    assert report.p_control(metric, "habits") <= 0.01
    for system in ("blind", "noisy", COMMONEST, ECHO):
        if metric in report[system]:
            assert report.p_control(metric, system) > 0.01


@pytest.mark.parametrize("system", [COMMONEST, ECHO])
def test_one_reply_for_all_speakers_scores_exactly_chance(report, system):
    assert report[system]["attribution"].value == pytest.approx(1 / 5)
    assert report[system]["attribution_control"].value == 1 / 5


def test_a_constant_reply_is_exactly_level_with_every_control(report):
    scores = report[COMMONEST]
    for name in scores.keys() & METRICS.keys():
        if METRICS[name].control:
            assert scores[name].value == pytest.approx(scores[f"{name}_control"].value)


@pytest.mark.parametrize("metric", ["bleu1", "average", "extrema", "greedy"])
def test_following_the_topic_beats_another_reference(report, metric):
    assert report["blind"][metric].value > report["blind"][f"{metric}_control"].high
    assert report[REAL][metric].value == pytest.approx(1)


def test_the_reference_has_urank_zero(report):
    assert report["blind"]["urank"].value == report["habits"]["urank_other_seed"].value == 0


def test_urank_by_hand(report, corpus):
    # The candidates have 1 to 10 words. Blind prefers the shorter ones to a real reply, and a
    # habit outweighs one word more, so every reply with its speaker's habit rises by one rank.
    habits = [HABITS[pair.speaker] in pair.reply.split() for pair in corpus.split("test")]
    assert report["habits"]["urank"].value == pytest.approx(sum(habits) / len(habits))
    assert report["habits"]["urank_control"].value == 0


def test_perplexity_is_per_word_with_the_end(report):
    assert report["blind"]["perplexity"].value == pytest.approx(10)
    assert report["habits"]["perplexity_unknown"].value == pytest.approx(10)
    assert report["habits"]["perplexity_control"].value == pytest.approx(10)


def test_only_a_significant_leader_is_best(report):
    assert report.best("attribution") == report.best("perplexity") == "habits"
    assert report.best("length") is None
    assert report.best("extrema") is None


def test_a_latent_model_is_ranked_in_ten_rounds_with_new_seeds(corpus):
    class Latent(Habitual):
        latent = True

        def score(self, prompts, candidates):
            self.asked += prompts
            return super().score(prompts, candidates)

    model = Latent()
    evaluate(model, corpus, reference=Blind(), metrics="urank", limit=1)
    assert len({prompt.seed for prompt in model.asked}) == len(model.asked) == 10


def test_a_candidate_equal_to_the_real_reply_is_dropped(corpus):
    real = {pair.query: pair.reply for pair in corpus.pairs}

    class Knowing(Blind):
        def candidates(self, prompts, count):
            return [[real[prompt.query], "ba"] for prompt in prompts]

        def score(self, prompts, candidates):
            self.asked += candidates
            return super().score(prompts, candidates)

    reference = Knowing()
    evaluate(Habitual(), corpus, reference=reference, metrics="urank", limit=5)
    assert [len(said) for said in reference.asked] == [2] * 5


def test_each_prompt_has_its_own_seed_and_the_same_one_every_time(corpus):
    first, second, third = Habitual(), Habitual(), Habitual()
    evaluate(first, corpus)
    evaluate(second, corpus, metrics="attribution")
    evaluate(third, corpus, metrics="attribution", seed=1)
    assert len({prompt.seed for prompt in first.asked}) == len(first.asked) == 150 * (1 + 5 + 4)
    assert len(second.asked) == 150 * 5
    assert set(second.asked) < set(first.asked)
    assert not set(third.asked) & set(first.asked)


@pytest.mark.parametrize("reply", ["", "ba", "zzz", "没见过", "!" * 5000])
def test_odd_replies_have_defined_scores(corpus, vectors, reply):
    report = evaluate(Constant(reply), corpus, vectors=vectors, limit=20)
    assert set(report.results["Constant"].omitted) == {"urank", "perplexity", "perplexity_unknown"}
    json.dumps(report.as_dict(), allow_nan=False)


@pytest.mark.parametrize("log", [-math.inf, math.nan, -1e9])
def test_an_impossible_reply_leaves_perplexity_out(corpus, log):
    class Broken(Constant):
        def log_likelihood(self, prompts, replies):
            return [log] * len(prompts)

    report = evaluate(Broken(""), corpus, metrics="perplexity")
    assert "finite" in report.results["Broken"].omitted["perplexity"]


def test_scores_that_are_not_numbers_win_no_urank(corpus):
    class Broken(Habitual):
        def score(self, prompts, candidates):
            return [[math.nan] * len(said) for said in candidates]

    report = evaluate(Broken(), corpus, reference=Blind(), metrics="urank")
    assert "finite" in report.results["Broken"].omitted["urank"]


def test_a_broken_other_seed_costs_only_its_own_score(corpus):
    class Broken(Blind):
        def score(self, prompts, candidates):
            return [[math.nan] * len(said) for said in candidates]

    report = evaluate(Blind(), corpus, reference=Blind(), other_seed=Broken(), metrics="urank")
    assert list(report["Blind"]) == ["urank", "urank_control"]


def test_a_lopsided_chat_of_two(tmp_path):
    source = write_corpus(tmp_path / "two.jsonl", ("Ana", "Ben"), (4, 1))
    report = evaluate([Habitual(), Blind()], source)
    assert report["Habitual"]["attribution"].value > 0.85
    assert report["Blind"]["attribution"].low < 0.5 < report["Blind"]["attribution"].high
    assert report[ECHO]["udistinct1"].value <= 0.5 < report["Habitual"]["udistinct1"].value
    assert report["Habitual"]["perplexity_control"].value == pytest.approx(10)
    assert report.p_control("uppl", COMMONEST) == 1


def test_one_speaker_has_no_attribution_and_no_speaker_controls(tmp_path):
    report = evaluate(Habitual(), write_corpus(tmp_path / "one.jsonl", ("Ana",)))
    assert "2 or more speakers" in report.results["Habitual"].omitted["attribution"]
    assert {"uppl", "perplexity"} <= report["Habitual"].keys()
    assert not {"uppl_control", "perplexity_control"} & report["Habitual"].keys()


def test_speakers_that_any_model_never_saw_are_counted_and_left_out(corpus):
    partial, full = Habitual(known=["Ana", "Ben", "Cy"]), Habitual()
    report = evaluate({"partial": partial, "full": full}, corpus)
    unseen = sum(pair.speaker not in partial.speakers for pair in corpus.split("test"))
    assert {prompt.speaker for prompt in partial.asked + full.asked} == {"Ana", "Ben", "Cy"}
    score = report["full"]["bleu1"]
    assert (score.examples, score.examples_left_out) == (150 - unseen, unseen)
    assert score.speakers_left_out == report["full"]["attribution"].speakers_left_out == 3


@pytest.mark.parametrize("as_corpus", [False, True])
@pytest.mark.parametrize("split", ["test", "valid"])
def test_no_model_is_scored_on_what_any_trained_on(tmp_path, source, corpus, as_corpus, split):
    lines = [json.loads(line) for line in source.read_text().splitlines()]
    learned = [line for line in lines if line["split"] == split][:25]
    for line in learned:
        line["split"] = "train"
    trained, other = Habitual(), Habitual()
    trained.provenance = read_corpus([write_lines(tmp_path / "old.jsonl", lines)]).provenance()
    evaluate([other, trained], corpus if as_corpus else source, split=split, metrics="bleu1")
    assert len(other.asked) == len(corpus.split(split)) - 25
    assert not {prompt.query for prompt in other.asked} & {line["query"] for line in learned}


def test_decoding_is_the_papers_or_the_models_own_with_the_options_on_top(corpus):
    plain, own = Habitual(), Habitual()
    own.evaluation_decoding = Decoding(noise=0.5)
    report = evaluate({"plain": plain, "own": own}, corpus, metrics="bleu1", style=2)
    assert plain.decodings == [Decoding(style=2, search="greedy", repeats=True)]
    assert own.decodings == [Decoding(style=2, noise=0.5)]
    assert "repeats:true" in report["plain"]["bleu1"].signature
    assert "repeats:false" in report["own"]["bleu1"].signature


def test_names_never_collide(tmp_path):
    sources = ["a/model", "b/model", "x/out.jsonl", "x/out.json", "real replies", "solo.jsonl"]
    names = unique_names([*sources, Blind(), Blind()])
    assert names[:4] == ["a/model", "b/model", "out.jsonl", "out.json"]
    assert names[4:] == ["real replies (2)", "solo", "Blind", "Blind (2)"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": "blue"}, "no metric 'blue'"),
        ({"metrics": ","}, "no metric ''"),
        ({"models": __file__}, "--replies"),
        ({"split": "train"}, "--split"),
        ({"limit": 0}, "--limit"),
        ({"seed": -1}, "--seed"),
        ({"style": 99}, "style"),
        ({"stile": 1}, "stile"),
        ({"vectors": "absent.txt"}, "absent.txt"),
        ({"reference": Habitual()}, "--reference must be an s2sa"),
        ({"models": 3}, "neither"),
        ({"models": Constant(None)}, "one string for each prompt"),
        ({"models": Habitual(known=["Zed"])}, "every model knows"),
        ({"data": ()}, "--data"),
    ],
)
def test_mistakes(corpus, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(**{"models": Habitual(), "data": corpus} | options)


def test_the_relevance_control_is_another_reference_even_within_one_conversation(tmp_path):
    pairs = [
        {"query": f"q{n}", "reply": f"word{'s' * n}", "speaker": "Ana", "conversation": "only"}
        for n in range(8)
    ]
    lines = [pair | {"split": "train" if n < 4 else "test"} for n, pair in enumerate(pairs)]
    source = tmp_path / "one.jsonl"
    source.write_text("\n".join(map(json.dumps, lines)))
    assert len({pair.conversation for pair in read_corpus(source).split("test")}) == 1
    scores = evaluate(data=source, metrics="bleu1")[REAL]
    assert (scores["bleu1"].value, scores["bleu1_control"].value) == (pytest.approx(1), 0)
