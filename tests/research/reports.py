"""A report with something in every part, and the events of a run that ends in it."""

import msgspec

from shared.events.base import to_json
from shared.events.jobs import JobFinished, JobProgressed, JobRequested
from shared.events.recommendations import Usage
from shared.events.research import (
    RESEARCH,
    Conflict,
    DeepDive,
    Finding,
    OpenQuestion,
    Position,
    Report,
    ResearchArguments,
)
from shared.views.research_report import summary
from tests.builders import NOW

QUESTION = "Is ACME worth holding through earnings?"
FILING = "SEC EDGAR, 10-Q of 30 Jan 2026"


def a_finding(text="Revenue grew 18% on the year, to $4.2 billion.", **changes):
    usual = {"source": "fundamental ACME", "confidence": "high", "check": "verified"}
    return Finding(text=text, **usual | {"basis": FILING} | changes)


def a_conflict(**changes):
    usual = {
        "topic": "Whether the backlog is firm",
        "kind": "factual",
        "positions": (
            Position(source="systems", text="Orders are prepaid, and cannot be cancelled."),
            Position(source="inversion", text="The largest customers may cancel at will."),
        ),
        "resolution": "Neither side could be verified.",
        "is_open": True,
    }
    return Conflict(**usual | changes)


def a_report(**changes):
    valuations = (
        Position(source="allocator", text="About $140 a share."),
        Position(source="fundamental ACME", text="About $165 a share."),
    )
    usual = {
        "question": QUESTION,
        "objective": "invest",
        "tickers": ("ACME",),
        "made_at": NOW,
        "key_findings": (
            a_finding(),
            a_finding(
                "The price is above its 50-day and 200-day averages.",
                source="technical ACME",
                confidence="medium",
                basis="Yahoo, daily bars to 20 Feb 2026",
            ),
            a_finding(
                "Its two largest customers will keep spending next year.",
                source="systems",
                confidence="low",
                check="unverifiable",
                basis="No data or document bears on it",
                is_assumption=True,
            ),
        ),
        "conflicts": (
            a_conflict(
                topic="Fair value",
                kind="valuation",
                positions=valuations,
                resolution="A range of $140 to $165.",
                is_open=False,
            ),
            a_conflict(),
        ),
        "deep_dive_plan": (
            DeepDive(
                action="Read the cancellation terms in the annual report.",
                agents=("fundamental", "inversion"),
                rationale="The case rests on the backlog.",
            ),
        ),
        "open_questions": (
            OpenQuestion(question="How large a gap could you bear?", owner="you", priority="high"),
        ),
        "direction": "positive",
        "direction_why": "Growth is filed and the trend holds, but the backlog is in doubt.",
        "confidence": "low",
        "confidence_why": ("A conflict is open.", "One specialist did not answer."),
        "other_findings": (a_finding("Cash exceeds debt.", confidence="medium"),),
        "withdrawn": (
            a_finding(
                "Gross margin is 91%.",
                source="allocator",
                check="contradicted",
                basis=f"Gross margin is 61% ({FILING})",
            ),
        ),
        "panel": ("systems", "inversion", "allocator", "fundamental ACME", "technical ACME"),
        "gaps": ("epistemic failed: the model took too long",),
        "sources": (FILING, "Yahoo, daily bars to 20 Feb 2026"),
        "constraints": ("No options",),
        "non_goals": ("Tax advice",),
        "rounds": 2,
        "stopped_because": "max iterations reached",
        "models": ("openai:small",),
        "usage": Usage(calls=23, input_tokens=41_000, output_tokens=7_200, usd=0.42),
    }
    return Report(**usual | changes)


def requested(job_id="research_1", question=QUESTION, at=NOW):
    arguments = msgspec.to_builtins(ResearchArguments(question=question))
    return JobRequested(at=at, job_id=job_id, kind=RESEARCH, arguments=arguments)


def progressed(part, stage, note="", job_id="research_1"):
    return JobProgressed(at=NOW, job_id=job_id, kind=RESEARCH, part=part, stage=stage, note=note)


def finished(report=None, job_id="research_1"):
    report = report or a_report()
    result = to_json(report)
    return JobFinished(at=NOW, job_id=job_id, kind=RESEARCH, summary=summary(report), result=result)


def failed(cause, job_id="research_1"):
    return JobFinished(at=NOW, job_id=job_id, kind=RESEARCH, summary=cause, failure=cause)
