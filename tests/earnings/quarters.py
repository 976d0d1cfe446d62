"""The events of made-up quarters."""

from datetime import UTC, datetime, timedelta

from shared.events.earnings_studies import (
    BundleAssembled,
    Move,
    Prediction,
    QuarterAttributed,
    QuarterMeasured,
    QuarterPredicted,
    QuarterSkipped,
    Release,
)
from shared.events.lessons import Lesson
from shared.views.earnings_study import move_direction

FIRST = datetime(2023, 1, 26, 21, 5, tzinfo=UTC)


def a_quarter(
    number, moved=None, predicted=None, *, ticker="ACME", live=False, skipped=None, text="Up."
):
    """Measured if it `moved`, predicted if the model `predicted`, and attributed if both."""
    at = FIRST + timedelta(weeks=13 * number)
    release = Release(ticker=ticker, accession=f"0009000001-23-{number:06}", accepted_at=at)
    about, events, after = {"at": at, "release": release}, [], at + timedelta(days=1)
    if moved is not None:
        closes = {"from_close": 100, "to_close": 100 + moved, "pct": moved}
        days = {"from_day": at.date(), "to_day": after.date(), "known_at": after}
        move = Move(timing="after_close", source="bars", **closes, **days)
        events.append(QuarterMeasured(**about, move=move))
    if predicted is not None:
        call = {"direction": move_direction(predicted), "move_pct": predicted, "reasons": (text,)}
        prediction = Prediction(signal="long", confidence="low", model="a-model", **call)
        bundle = {"guidance_history": f"Guidance before quarter {number}."}
        events.append(BundleAssembled(**about, plan={"fetch": []}, bundle=bundle))
        events.append(QuarterPredicted(**about, prediction=prediction, live=live))
    if predicted is not None and moved is not None:
        notes = {"why": text, "lessons": ("Weigh guidance.",), "planner_lessons": ("Get peers.",)}
        lesson = Lesson(
            known_at=after, ticker=ticker, kind="earnings", predicted="", actual="", **notes
        )
        events.append(QuarterAttributed(**about, prediction=prediction, move=move, feedback=lesson))
    return [*events, QuarterSkipped(**about, reason=skipped)] if skipped else events


def a_study(**more):
    return [
        *a_quarter(0, 4.0, 2.0, **more),
        *a_quarter(1, 8.0, skipped="it has no press release", **more),
        *a_quarter(2, -5.0, -3.0, **more),
        *a_quarter(3, 2.0, 6.0, **more),
        *a_quarter(4, predicted=-2.5, live=True, **more),
    ]
