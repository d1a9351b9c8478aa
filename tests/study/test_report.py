import csv
import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from pagenerator.study.protocol import Case
from pagenerator.study.report import agreement, summarise


def test_kappa_matches_a_value_worked_by_hand():
    # Agreement within replies is 1, 1/3, 0 and 1, so 7/12. The labels' shares are 4, 3 and 5
    # twelfths, so chance is 50/144, and kappa is (84 - 50) / (144 - 50). The last is unfinished.
    counts = np.array([[3, 0, 0], [0, 2, 1], [1, 1, 1], [0, 0, 3], [2, 0, 0]])
    assert agreement(counts, 3) == pytest.approx(17 / 47)


@pytest.mark.parametrize(
    ("counts", "raters"), [([[3, 0], [3, 0]], 3), ([[1, 1]], 3), ([[1, 0], [0, 1]], 1)]
)
def test_kappa_can_be_undefined(counts, raters):
    assert agreement(np.array(counts), raters) is None


def values(shares):
    return {name: share.value for name, share in shares.items()}


def test_the_table_of_scripted_raters(make_study, rate):
    cases = [Case(str(n), "Ana", n, {"a": "good", "b": "bad" if n else "good"}) for n in range(4)]
    study = make_study(cases)

    def script(rater, sheet):
        if sheet.task == "persona":
            return int(rater <= (6 if sheet.reply == "good" else 5))
        return 2 if sheet.reply == "good" else int(rater == 4)  # rater 4 has the second query

    rate(study, script)
    report = summarise(study)
    assert values(report.systems["a"]) == {
        "relevance0": 0,
        "relevance1": 0,
        "relevance2": 1,
        "persona": 1,
    }
    assert values(report.systems["b"]) == pytest.approx(
        {"relevance0": 8 / 12, "relevance1": 1 / 12, "relevance2": 3 / 12, "persona": 1 / 4}
    )
    # Every vote splits 6 to 5, so 25 of 55 pairs of raters agree, and 39 of 77 votes are yes.
    chance = (39**2 + 38**2) / 77**2
    assert report.kappa["persona"] == pytest.approx((25 / 55 - chance) / (1 - chance))
    assert report.complete
    assert (report.tasks["relevance"].done, report.tasks["persona"].done) == (21, 77)


@pytest.mark.parametrize(("together", "independent"), [(1, 100), (4, 25)])
def test_intervals_follow_the_number_of_conversations(make_study, rate, together, independent):
    cases = [Case("q", "Ana", n // together, {"a": str(int(n < 40))}) for n in range(100)]
    study = make_study(cases, relevance_raters=1, persona_raters=1)
    rate(study, lambda _, sheet: int(sheet.reply))
    reach = 1.96 * (0.4 * 0.6 / independent) ** 0.5
    for name in ("relevance1", "persona"):
        share = summarise(study).systems["a"][name]
        assert (share.low, share.high) == pytest.approx((0.4 - reach, 0.4 + reach), abs=0.025)


def test_an_unfinished_study_says_so(make_study, rate, cli):
    study = make_study([Case(str(n), "Ana", 0, {"[red]a\x1b": "reply"}) for n in range(4)])
    assert json.loads(cli("study", "report", study.path, "--json").out)["systems"] == {
        "[red]a\x1b": {}
    }
    # Six votes of eleven settle two replies as yes and one as no. Five leave the last open.
    votes = {"0": [1] * 6, "1": [1] * 6, "2": [0] * 6, "3": [1] * 5}
    rate(study, lambda r, s: dict(enumerate(votes[s.query], 1)).get(r) if s.speaker else None)
    report = json.loads(cli("study", "report", study.path, "--json").out)
    assert report["systems"]["[red]a\x1b"] == {
        "persona": {"value": 2 / 3, "low": 0.5, "high": 0.75}
    }
    assert report["kappa"] == {"relevance": None, "persona": None}
    printed = cli("study", "report", study.path).out
    for words in ("[red]a\\x1b", "66.7%", "23 of 44 labels", "provisional", "rater 11 (0 of 5)"):
        assert words in printed


def test_exported_labels_stay_text(make_study, rate, cli, tmp_path):
    replies = {"=a": "=1+1", "b": " @SUM(A1)", "c": '你好,\n"you" 2', "d": "=1+1"}
    study = make_study([Case("-why", "007", 0, replies)], relevance_raters=1, persona_raters=1)
    rate(study, lambda _, sheet: 2 if sheet.task == "relevance" else None)
    sheet, lines = tmp_path / "labels.csv", tmp_path / "labels.jsonl"
    for path in (sheet, lines):
        assert cli("study", "report", study.path, "--export", path).code == 0
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["system"]: row["reply"] for row in rows} == {
        "'=a": "'=1+1",
        "b": "' @SUM(A1)",
        "c": replies["c"],
        "d": "'=1+1",
    }
    assert {(row["query"], row["speaker"], row["label"]) for row in rows} == {
        ("'-why", "'007", "2")
    }
    exact = map(json.loads, lines.read_text(encoding="utf-8").splitlines())
    assert {row["system"]: row["reply"] for row in exact} == replies

    assert "--overwrite" in cli("study", "report", study.path, "--export", sheet).err
    assert cli("study", "report", study.path, "--export", sheet, "--overwrite").code == 0
    assert cli("study", "report", study.path, "--export", study.path, "--overwrite").code == 2


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ("PRAGMA user_version = 2", "Upgrade"),
        ("PRAGMA application_id = 0", "not a study"),
        ("DROP TABLE questions", "Cannot use"),
        (lambda path: path.write_text("some notes" * 20), "Cannot use"),
        (lambda path: path.unlink(), "no study file"),
    ],
)
def test_a_file_that_cannot_be_read_is_explained(make_study, cli, damage, words):
    path = make_study([Case("q", "Ana", 0, {"a": "b"})]).path
    if callable(damage):
        damage(path)
    else:
        with closing(sqlite3.connect(path)) as db:
            db.execute(damage)
    outcome = cli("study", "report", path)
    assert outcome.code == 2
    assert words in outcome.err and path.name in outcome.err
