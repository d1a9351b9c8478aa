"""The two questions of a study, and which rater is asked what, in which order."""

import random
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Task = Literal["relevance", "persona"]

LABELS: dict[Task, tuple[int, ...]] = {"relevance": (0, 1, 2), "persona": (0, 1)}
MOST_LINES = 100


class Plan(BaseModel):
    """The size of a study. The raters for each reply are the paper's."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    queries: int = Field(100, ge=1, le=10_000)
    """How many test queries to sample. Every system answers each."""
    speakers: int | None = Field(None, ge=1)
    """Sample from only this many speakers, those with most test pairs, so that raters read less."""
    min_lines: int = Field(30, ge=1)
    """Leave out speakers with fewer training replies than this."""
    relevance_raters: int = Field(3, ge=1, le=99)
    """How many raters grade each reply's relevance."""
    persona_raters: int = Field(11, ge=1, le=99)
    """How many raters vote on each reply's persona; an odd number."""
    raters: int | None = Field(None, ge=1, le=1000)
    """How many people share the work. Default: the fewest that can."""
    seed: int = Field(0, ge=0)
    """Fixes the sample, the replies and each rater's order."""

    def raters_for(self, task: Task) -> int:
        """How many raters label each reply in `task`."""
        return self.relevance_raters if task == "relevance" else self.persona_raters

    @property
    def people(self) -> int:
        """How many raters there are in all."""
        return self.raters or max(self.relevance_raters, self.persona_raters)

    @model_validator(mode="after")
    def _can_be_staffed(self) -> Self:
        if self.persona_raters % 2 == 0:
            raise ValueError("--persona-raters must be odd, so that there is always a majority")
        if short := [task for task in LABELS if self.raters_for(task) > self.people]:
            options = " and ".join(f"--{task}-raters ({self.raters_for(task)})" for task in short)
            raise ValueError(
                f"{self.people} raters are too few. Raise --raters, or lower {options}"
            )
        return self


class Case(NamedTuple):
    """A test query, the id of the speaker who answered it, and each system's reply.

    `conversation` numbers the unit that a bootstrap resamples.
    """

    query: str
    speaker: str
    conversation: int
    replies: dict[str, str]


class Profile(NamedTuple):
    """What raters read to get to know a speaker."""

    name: str
    lines: list[str]


class Question(NamedTuple):
    """One label to give. `case` is a position among the cases."""

    task: Task
    case: int
    reply: str


def assign(cases: Sequence[Case], plan: Plan) -> list[list[Question]]:
    """Each rater's questions, in the order in which they are asked.

    All replies to a query go to the same raters, so a strict rater weighs on every system alike,
    and a reply that several systems gave is asked about once. Relevance comes first, before any
    speaker is named. Persona goes speaker by speaker, so that each one's lines are read once.
    """
    shuffler = random.Random(plan.seed)
    queues: list[list[Question]] = [[] for _ in range(plan.people)]
    turn = 0
    for task in LABELS:
        for number, case in enumerate(cases):
            questions = [Question(task, number, r) for r in dict.fromkeys(case.replies.values())]
            for _ in range(plan.raters_for(task)):
                queues[turn % plan.people] += questions
                turn += 1

    def shuffled(queue: list[Question]) -> list[Question]:
        shuffler.shuffle(queue)
        blocks: dict[str | None, list[Question]] = {None: []}
        for question in queue:
            speaker = cases[question.case].speaker if question.task == "persona" else None
            blocks.setdefault(speaker, []).append(question)
        relevance, *personas = blocks.values()
        shuffler.shuffle(personas)
        return relevance + [question for block in personas for question in block]

    return [shuffled(queue) for queue in queues]
