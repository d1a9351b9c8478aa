"""The paper's human-evaluation table, from however many labels a study has."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from statsmodels.stats.inter_rater import fleiss_kappa

from pagenerator.metrics.statistics import Bootstrap, Statistics, columns, mean, share
from pagenerator.study.protocol import LABELS, Task
from pagenerator.study.store import Study

Counts = NDArray[np.int64]  # (replies, labels): how many raters gave each label

HEADINGS = {
    "relevance0": "Relevance 0",
    "relevance1": "Relevance 1",
    "relevance2": "Relevance 2",
    "persona": "Persona",
}


class Share(BaseModel):
    """A share from 0 to 1, with its 95% interval."""

    value: float
    low: float
    high: float


class Completeness(BaseModel):
    """How many labels were given, of those asked for."""

    done: int
    total: int


class Report(BaseModel):
    """A study's results.

    Attributes:
        systems: Each system's shares, under the keys of `HEADINGS`. A share that the labels do not
            yet give is left out.
        kappa: Fleiss' kappa for each task; None where it is undefined.
        tasks: The completeness of each task.
        raters: The completeness of each rater.
    """

    systems: dict[str, dict[str, Share]]
    kappa: dict[Task, float | None]
    tasks: dict[Task, Completeness]
    raters: dict[int, Completeness]
    complete: bool
    queries: int
    signature: str


class _Resampling(NamedTuple):
    bootstrap: Bootstrap
    conversations: Sequence[int]  # of each case

    def share(self, statistics: Statistics) -> Share:
        estimate = self.bootstrap.estimate(statistics, self.conversations)
        low, high = estimate.interval
        return Share(value=estimate.value, low=low, high=high)


def summarise(study: Study) -> Report:
    """Count a study's labels. Intervals resample whole conversations."""
    cases, plan = study.cases(), study.plan
    rated = [(n, reply) for n, case in enumerate(cases) for reply in case.replies.values()]
    votes = {task: {reply: [0] * len(LABELS[task]) for reply in rated} for task in LABELS}
    tasks = {task: Completeness(done=0, total=0) for task in LABELS}
    raters = {rater: Completeness(done=0, total=0) for rater in study.tokens}
    for rater, task, case, reply, label, _ in study.labels():
        for tally in (tasks[task], raters[rater]):
            tally.total += 1
            tally.done += label is not None
        if label is not None:
            votes[task][case, reply][label] += 1

    names, conversations = np.unique([case.conversation for case in cases], return_inverse=True)
    resampling = _Resampling(Bootstrap(len(names), plan.seed), conversations.tolist())
    systems = {}
    for system in cases[0].replies:
        replies = [(number, case.replies[system]) for number, case in enumerate(cases)]
        grades, ballots = (np.array([votes[task][reply] for reply in replies]) for task in LABELS)
        systems[system] = _relevance(grades, resampling)
        systems[system] |= _persona(ballots, plan.persona_raters, resampling)
    return Report(
        systems=systems,
        kappa={t: agreement(np.array([*votes[t].values()]), plan.raters_for(t)) for t in LABELS},
        tasks=tasks,
        raters=raters,
        complete=all(tally.done == tally.total for tally in tasks.values()),
        queries=len(cases),
        signature=study.signature,
    )


def agreement(counts: Counts, raters: int) -> float | None:
    """Fleiss' kappa over the replies that all their `raters` have labelled.

    None if there is no such reply, only one rater, or only one label in use.
    """
    complete = counts[counts.sum(axis=1) == raters]
    if raters < 2 or np.count_nonzero(complete.sum(axis=0)) < 2:
        return None
    return float(fleiss_kappa(complete))


def _relevance(grades: Counts, resampling: _Resampling) -> dict[str, Share]:
    """The share of each grade among all grades given."""
    given = grades.sum(axis=1)
    return {
        f"relevance{grade}": resampling.share(Statistics(columns(grades[:, grade], given), share))
        for grade in LABELS["relevance"]
        if given.any()
    }


def _persona(ballots: Counts, raters: int, resampling: _Resampling) -> dict[str, Share]:
    """The share of replies with persona, among those on which a majority of `raters` agrees.

    Clear cases settle first, so the interval allows for the open ones all going either way.
    """
    no, yes = (ballots > raters / 2).T
    settled = no | yes
    if not settled.any():
        return {}
    low, high = resampling.share(mean(yes)).low, resampling.share(mean(~no)).high
    return {"persona": Share(value=mean(yes, settled).value, low=low, high=high)}
