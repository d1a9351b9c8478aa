import base64
import json
import re
import shutil
from xml.etree import ElementTree

import pytest
from evaluation.fakes import write_corpus
from filelock import FileLock

import pagenerator
from pagenerator.errors import InputError
from pagenerator.workflows.compare import compare
from pagenerator.workflows.compare.results import FILES
from pagenerator.workflows.compare.work import read_log

MARKUP = "<script>$x_$ 李"
OPTIONS = {"preset": "tiny", "steps": 12, "limit": 12, "decoding": {"max_tokens": 6}}
ARGUMENTS = ("--preset", "tiny", "--steps", 12, "--limit", 12, "--max-tokens", 6, "--seeds", 1)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("compare") / "chat.jsonl"
    return write_corpus(path, (MARKUP, "Ana", "Ben"), (2, 1, 1), train=200, test=30)


@pytest.fixture(scope="module")
def first(source):
    out = source.parent / "out"
    compare(source, out, models="pagenerator", seeds=2, **OPTIONS)
    return out


@pytest.fixture
def out(first, tmp_path):
    return shutil.copytree(first, tmp_path / "out")


def results(out):
    return json.loads((out / "results.json").read_text())


def times(out):
    return {path: path.stat().st_mtime_ns for path in out.glob("[ms]*/**/*.json")}


def test_the_references_are_added_and_all_train_alike(first):
    folders = sorted(first.glob("models/*"))
    names = ["pagenerator-seed0", "pagenerator-seed1", "s2sa-seed0", "s2sa-seed1"]
    assert [folder.name for folder in folders] == names
    assert {read_log(folder)[-1]["step"] for folder in folders} == {12}
    assert len({(folder / "model.safetensors").read_bytes() for folder in folders}) == 4
    assert all((first / name).stat().st_size for name in FILES)
    s2sa = results(first)["systems"]["s2sa"]
    assert s2sa["urank"]["value"] == s2sa["urank"]["high"] == 0
    assert s2sa["attribution"]["value"] == pytest.approx(1 / 3)


def test_a_score_is_the_mean_of_what_evaluate_gives_each_seed(first, source):
    folders, references = (sorted(first.glob(f"models/{name}*")) for name in ("pagen", "s2sa"))
    report = pagenerator.evaluate(
        folders, source, reference=references[0], other_seed=references[1], limit=12, max_tokens=6
    )
    joined = results(first)["systems"]["pagenerator"]
    for metric in ("bleu1", "perplexity", "urank", "urank_other_seed", "attribution"):
        seeds = [report[folder.name][metric].value for folder in folders]
        assert joined[metric]["seeds"] == pytest.approx(seeds, rel=1e-4)
        assert joined[metric]["value"] == pytest.approx(sum(seeds) / 2, rel=1e-4)


def test_the_page_stands_alone_and_names_stay_text(first):
    page = (first / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;$x_$ 李" in page
    addresses = re.findall(r'(?:src|href)="([^"]*)"', page)
    images = [address.split(",")[1] for address in addresses if address.startswith("data:")]
    assert len(images) == 4 + 1 == sum(not address.startswith("#") for address in addresses)
    assert MARKUP in ElementTree.fromstring(base64.b64decode(images[-1])).itertext()


def test_a_later_command_reuses_what_is_done_and_reports_everything(cli, out, source):
    (damaged := next(out.glob("scores/s2sa-seed1*"))).write_text("{")
    before, old = times(out), results(out)["systems"]["s2sa"]
    outcome = cli(
        "compare", source, "--out", out, "--models", "speaker", "--workers", 1, *ARGUMENTS
    )
    assert outcome.code == 0
    assert [path for path in before if times(out)[path] != before[path]] == [damaged]
    seeds = results(out)["training"]["seeds"]
    assert seeds == {"s2sa": [0, 1], "speaker": [0], "pagenerator": [0, 1]}
    assert results(out)["systems"]["s2sa"] == old
    assert "pagenerator" in outcome.out


def test_minutes_become_one_number_of_steps(tmp_path, source):
    options = OPTIONS | {"steps": None, "minutes": 0.002, "metrics": "length", "workers": 1}
    compare(source, tmp_path, models="s2sa,vae", seeds=1, **options)
    steps = [read_log(folder)[-1]["step"] for folder in tmp_path.glob("models/*")]
    assert steps == [results(tmp_path)["training"]["steps"]] * 2


def test_other_data_or_settings_are_refused(out, source, tmp_path):
    with pytest.raises(InputError, match="steps was 12 and is now 13"):
        compare(source, out, **OPTIONS | {"steps": 13})
    with pytest.raises(InputError, match="other data"):
        compare(write_corpus(tmp_path / "other.jsonl"), out, **OPTIONS)


def test_a_busy_or_newer_folder_is_refused(out, source):
    with FileLock(out / ".lock"), pytest.raises(InputError, match="Another comparison"):
        compare(source, out, **OPTIONS)
    (out / "compare.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="newer format"):
        compare(source, out, **OPTIONS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--models", "cvea"], "no model 'cvea'"),
        (["--seeds", 0], "--seeds"),
        (["--workers", 0], "--workers"),
        (["--vectors", "absent.txt"], "absent.txt"),
        ([], "holds other files"),
    ],
)
def test_mistakes_cost_no_training(cli, tmp_path, source, arguments, message):
    (tmp_path / "mine.txt").write_text("keep")
    code, _, err = cli("compare", source, "--out", tmp_path, *arguments)
    assert code == 2
    assert message in err
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]
