"""The application of `pagenerator study serve`. A rater's link holds their only credential."""

from typing import Annotated, Any

from fastapi import Body, Depends, FastAPI, Path, Request

from pagenerator.server.address import Address
from pagenerator.server.guards import Credential, bearer_token
from pagenerator.server.hosting import guarded_app
from pagenerator.study.store import Study

Position = Annotated[int, Path(ge=1, lt=2**31)]


def rater_links(study: Study, url: str) -> dict[int, str]:
    """Each rater's private link. Browsers keep what follows # out of requests, so out of logs."""
    return {rater: f"{url}/#{token}" for rater, token in study.tokens.items()}


def rating_app(study: Study, address: Address) -> FastAPI:
    """The raters' page for `study`, to be served at `address`."""
    credential = Credential(
        lambda token: study.rater(token) is not None,
        "This is not a rater's link. Open the whole link that you were sent.",
    )
    app = guarded_app(address, credential, {"/": "rating.html"})

    def identify(request: Request) -> int | None:
        return study.rater(bearer_token(request.headers))

    Rater = Annotated[int, Depends(identify)]

    def state(rater: int, position: int | None = None) -> dict[str, Any]:
        question = None
        if sheet := study.sheet(rater, position):
            question = {**sheet._asdict(), "speaker": sheet.speaker and sheet.speaker._asdict()}
        return {"rater": rater, **study.progress(rater)._asdict(), "question": question}

    @app.get("/v1/questions/next")
    def next_question(rater: Rater) -> dict[str, Any]:
        """The rater's progress and first question without a label; null after the last."""
        return state(rater)

    @app.get("/v1/questions/{position}")
    def question(rater: Rater, position: Position) -> dict[str, Any]:
        """The rater's progress and the question at this position, from 1."""
        return state(rater, position)

    @app.put("/v1/questions/{position}")
    def answer(
        rater: Rater, position: Position, label: Annotated[int, Body(embed=True, strict=True)]
    ) -> dict[str, Any]:
        """Store a label, and only then answer, with the next question."""
        study.record(rater, position, label)
        return state(rater)

    return app
