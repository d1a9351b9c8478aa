import pytest
from evaluation.fakes import HABITS, write_corpus, write_lines

from pagenerator.corpus import read_corpus
from pagenerator.evaluation import AttributionTask, attribution_task
from pagenerator.evaluation.examples import Examples


def corpus_of(tmp_path, rows):
    """From (speaker, reply, split, how many)."""
    lines = [
        {"query": f"q{row}x{n}", "reply": reply, "speaker": speaker, "split": split}
        for row, (speaker, reply, split, count) in enumerate(rows)
        for n in range(count)
    ]
    return read_corpus([write_lines(tmp_path / "pairs.jsonl", lines)])


def test_one_task_scores_many_sets_of_replies(corpus):
    task = attribution_task(corpus, limit=40)
    assert (len(task.prompts), task.chance) == (200, 0.2)
    assert task.score([HABITS[prompt.speaker] for prompt in task.prompts]).value == 1
    assert task.score([""] * 200).value == pytest.approx(0.2)
    assert sum(speaker.replies for speaker in task.real.speakers.values()) == 60
    with pytest.raises(ValueError, match="200"):
        task.score(["one"])


def test_a_favoured_speaker_is_mistaken_as_often_as_recognised(corpus):
    task = attribution_task(corpus)
    ana = task.score([HABITS["Ana"]] * len(task.prompts)).speakers["Ana"]
    assert ana.value == ana.mistaken == 1
    ana = task.score([HABITS[prompt.speaker] for prompt in task.prompts]).speakers["Ana"]
    assert (ana.value, ana.mistaken) == (1, 0)


def test_groups_are_uniform_however_much_each_speaker_says(tmp_path):
    source = write_corpus(tmp_path / "c.jsonl", weights=(9, 1, 1, 1, 1, 1), train=900, test=600)
    groups = Examples(read_corpus([source])).groups
    assert all(len({prompt.speaker for prompt in group}) == 5 for group in groups)
    for speaker in HABITS:
        assert sum(p.speaker == speaker for g in groups for p in g) == pytest.approx(500, abs=30)


def test_real_speakers_weigh_the_same_as_in_the_groups(tmp_path):
    training = [("A", "a", "train", 60), ("B", "b", "train", 40), ("C", "c", "train", 30)]
    others = [("D", "d", "train", 29), ("D", "d", "valid", 5), ("A", "a", "test", 1)]
    held_out = [("A", "a", "valid", 18), ("B", "a", "valid", 2)]
    real = attribution_task(corpus_of(tmp_path, training + held_out + others)).real
    # A is always right and B never. C has no held-out reply, so B stands in; D is not eligible.
    assert real.value == pytest.approx(1 / 3)
    assert {name: (s.value, s.replies) for name, s in real.speakers.items()} == {
        "A": (1, 18),
        "B": (0, 2),
    }


def test_names_alone_win_nothing_without_names(tmp_path):
    said = {"Ana": "oh hi ben and Zoe", "Ben": "oh hi ana and Max"}
    splits = {"train": 30, "valid": 2, "test": 5}
    rows = [(s, reply, split, n) for s, reply in said.items() for split, n in splits.items()]
    examples = Examples(corpus_of(tmp_path, rows))
    assert AttributionTask(examples, "words").real.value == 1
    assert AttributionTask(examples, "nameless").real.value == 0.5


def test_there_is_no_task_for_one_speaker(tmp_path):
    assert attribution_task(read_corpus([write_corpus(tmp_path / "c.jsonl", ("Ana",))])) is None
