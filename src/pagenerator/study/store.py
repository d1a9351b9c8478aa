"""A study's SQLite file: the sample, each rater's questions, and the labels given so far."""

import json
import secrets
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from pagenerator.errors import InputError
from pagenerator.study.protocol import LABELS, Case, Plan, Profile, Task, assign

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"PAGS")

_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE study (plan TEXT NOT NULL, signature TEXT NOT NULL);
CREATE TABLE speakers (id TEXT PRIMARY KEY, name TEXT NOT NULL, lines TEXT NOT NULL);
CREATE TABLE cases (
    id INTEGER PRIMARY KEY, query TEXT NOT NULL, speaker TEXT NOT NULL,
    conversation INTEGER NOT NULL
);
CREATE TABLE replies (system TEXT NOT NULL, case_id INTEGER NOT NULL, reply TEXT NOT NULL);
CREATE TABLE raters (id INTEGER PRIMARY KEY, token TEXT NOT NULL);
CREATE TABLE questions (
    rater INTEGER, position INTEGER, task TEXT NOT NULL, case_id INTEGER NOT NULL,
    reply TEXT NOT NULL, label INTEGER, time TEXT, PRIMARY KEY (rater, position)
) WITHOUT ROWID;
"""


class Progress(NamedTuple):
    """How many of a rater's questions have a label."""

    done: int
    total: int


class Sheet(NamedTuple):
    """All that a rater is shown for one question, which says nothing of the system."""

    position: int
    task: Task
    query: str
    reply: str
    speaker: Profile | None
    label: int | None


class Label(NamedTuple):
    """One question, and its answer if it has one."""

    rater: int
    task: Task
    case: int
    reply: str
    label: int | None
    time: str | None


class Study:
    """An open study. Any thread or process may use it: each call is a transaction of its own.

    Attributes:
        plan: Its size.
        signature: The data and the decoding options that its replies came from.
        tokens: For each rater's number, the secret in their link.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            raise InputError(
                f"There is no study file {path}. `pagenerator study create` makes one."
            )
        with _transaction(self.path) as db:
            if db.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
                raise InputError(f"{path} is not a study. `pagenerator study create` makes one.")
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{path} has study format {version}, and this pagenerator reads "
                    f"{FORMAT_VERSION}. Upgrade pagenerator."
                )
            plan, self.signature = db.execute("SELECT plan, signature FROM study").fetchone()
            self.plan = Plan.model_validate_json(plan)
            self.tokens: dict[int, str] = dict(db.execute("SELECT id, token FROM raters"))

    @classmethod
    def create(
        cls,
        path: str | Path,
        cases: Sequence[Case],
        profiles: Mapping[str, Profile],
        plan: Plan,
        signature: str = "",
    ) -> Self:
        """Write a new study. Only its owner can read the file, which holds the raters' links."""
        rows: dict[str, Sequence[Sequence[object]]] = {
            "study": [(plan.model_dump_json(), signature)],
            "speakers": [(id_, p.name, json.dumps(p.lines)) for id_, p in profiles.items()],
            "cases": [(n, c.query, c.speaker, c.conversation) for n, c in enumerate(cases)],
            "replies": [(s, n, r) for n, c in enumerate(cases) for s, r in c.replies.items()],
            "raters": [(rater + 1, secrets.token_urlsafe(24)) for rater in range(plan.people)],
            "questions": [
                (rater, position, *question, None, None)
                for rater, queue in enumerate(assign(cases, plan), start=1)
                for position, question in enumerate(queue, start=1)
            ],
        }
        path = Path(path)
        require_new(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600, exist_ok=False)
        try:
            with _transaction(path) as db:
                db.executescript(f"BEGIN; {_SCHEMA}")
                for table, values in rows.items():
                    marks = ", ".join("?" * len(values[0]))
                    db.executemany(f"INSERT INTO {table} VALUES ({marks})", values)
        except BaseException:
            path.unlink()
            raise
        return cls(path)

    def rater(self, token: str) -> int | None:
        """The number of the rater whose link holds `token`."""
        for rater, known in self.tokens.items():
            if secrets.compare_digest(token.encode(), known.encode()):
                return rater
        return None

    def progress(self, rater: int) -> Progress:
        """How far one rater has come."""
        with _transaction(self.path) as db:
            query = "SELECT count(label), count(*) FROM questions WHERE rater = ?"
            return Progress(*db.execute(query, (rater,)).fetchone())

    def sheet(self, rater: int, position: int | None = None) -> Sheet | None:
        """A rater's question at `position`, from 1, or else their first without a label."""
        with _transaction(self.path) as db:
            row = db.execute(
                """SELECT position, task, query, reply, name, lines, label FROM questions
                JOIN cases ON cases.id = case_id JOIN speakers ON speakers.id = speaker
                WHERE rater = ? AND coalesce(position = ?, label IS NULL)
                ORDER BY position LIMIT 1""",
                (rater, position),
            ).fetchone()
        if row is None:
            return None
        found, task, query, reply, name, lines, label = row
        speaker = Profile(name, json.loads(lines)) if task == "persona" else None
        return Sheet(found, task, query, reply, speaker, label)

    def record(self, rater: int, position: int, label: int) -> None:
        """Set or change a label. It is on the disk when this returns.

        Raises:
            InputError: If there is no such question, or it does not take this label.
        """
        sheet = self.sheet(rater, position)
        if sheet is None:
            raise InputError(f"There is no question {position}.")
        if label not in LABELS[sheet.task]:
            raise InputError(f"A {sheet.task} label is one of {LABELS[sheet.task]}, not {label}.")
        with _transaction(self.path) as db:
            db.execute(
                """UPDATE questions SET label = ?, time = strftime('%Y-%m-%dT%H:%M:%SZ')
                WHERE rater = ? AND position = ?""",
                (label, rater, position),
            )

    def cases(self) -> list[Case]:
        """The sample, with the systems named."""
        with _transaction(self.path) as db:
            rows = db.execute("SELECT query, speaker, conversation FROM cases ORDER BY id")
            cases = [Case(query, speaker, talk, {}) for query, speaker, talk in rows]
            for system, case, reply in db.execute("SELECT * FROM replies ORDER BY rowid"):
                cases[case].replies[system] = reply
        return cases

    def labels(self) -> list[Label]:
        """Every question of every rater, answered or not."""
        with _transaction(self.path) as db:
            rows = db.execute("SELECT rater, task, case_id, reply, label, time FROM questions")
            return [Label(*row) for row in rows]


def require_new(path: Path) -> None:
    """Raise InputError if `path` is taken: it may hold people's work."""
    if path.exists():
        raise InputError(f"{path} already exists, and is never overwritten. Choose another --out.")


@contextmanager
def _transaction(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        uri = f"{path.absolute().as_uri()}?mode=rw"  # never creates a file
        with closing(sqlite3.connect(uri, uri=True, timeout=30)) as db, db:
            db.execute("PRAGMA synchronous = EXTRA")  # a commit survives a power cut too
            yield db
    except sqlite3.DatabaseError as error:
        raise OSError(f"Cannot use {path} as a study: {error}.") from None
