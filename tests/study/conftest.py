import pytest

from pagenerator.study.protocol import Plan, Profile
from pagenerator.study.store import Study


@pytest.fixture
def make_study(tmp_path):
    def make(cases, **plan):
        profiles = {case.speaker: Profile(case.speaker, ["a line"]) for case in cases}
        return Study.create(tmp_path / "study.sqlite", cases, profiles, Plan(**plan))

    return make


@pytest.fixture
def rate():
    """Has scripted raters give `script(rater, sheet)` to each question; None skips it."""

    def run(study, script):
        for rater in study.tokens:
            for position in range(1, study.progress(rater).total + 1):
                if (label := script(rater, study.sheet(rater, position))) is not None:
                    study.record(rater, position, label)

    return run
