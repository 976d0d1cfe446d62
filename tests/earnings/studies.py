"""A company with three releases, each with its own marker words, and a scripted model."""

import re
from datetime import date, timedelta

from shared.events.jobs import JobFinished, JobRequested, job_trail
from shared.trading.hours import session
from tests.support import eventually

# After the close, during the day, and before the open.
FILED = {"ALPHA": "2025-04-24 16:05", "BRAVO": "2025-07-24 12:00", "CHARLIE": "2025-10-23 07:00"}
# The close from each of these days on: each release's reaction, and a later rise.
CLOSES = {"2025-01-02": 100, "2025-04-25": 111.11, "2025-07-24": 122.22, "2025-10-23": 133.33}
REVENUES = {"2025-04-24": 701, "2025-07-24": 702, "2025-10-23": 703}  # By the day of their 10-Q.
PLAN = [("trend", [["estimates"], ["prices", "filings"]]), ("history", [["past_moves"]])]


def press_release(name):
    paragraphs = [
        f"Quarter {name}: revenue rose 12%.",
        "Outlook",
        f"We see {name}-NEXT at $5 million.",
    ]
    return "</p><p>".join(paragraphs)


def add_acme(sec):
    acme = sec.add("ACME")
    for filed, amount in REVENUES.items():
        end = date.fromisoformat(filed).replace(day=1) - timedelta(days=1)
        acme.files("10-Q", filed, Revenues={f"{end - timedelta(days=90)}/{end}": amount})
    return acme, {name: acme.reports(at, press_release(name)) for name, at in FILED.items()}


def write_bars(folder):
    rows, close = ["Date,Open,High,Low,Close,Volume"], None
    for day in (date(2025, 1, 2) + timedelta(days=count) for count in range(430)):
        close = CLOSES.get(str(day), close)
        if session(day):
            rows.append(f"{day},{close},{close + 1:.2f},{close - 1:.2f},{close},1000")
    (folder / "ACME.csv").write_text("\n".join(rows))


def a_plan(questions):
    listed = [{"question": "What then?", "output_key": k, "fetch": tiers} for k, tiers in questions]
    return {"questions": listed}


def a_point(inference, *facts):
    return {"facts": facts, "inference": inference}


def a_prediction(**changes):
    usual = {"reasons": [a_point("Growth is strong.", "p1")], "direction": "up", "move_pct": 4.0}
    return usual | {"signal": "long", "confidence": "medium"} | changes


def quarter_of(asked):
    day = re.search(r"(?:release of|filed this on) ([\d-]{10})", asked.user)[1]
    return next(name for name, at in FILED.items() if at.startswith(day))


def a_review(asked):
    name = quarter_of(asked)
    return {
        "what_worked": [a_point("The trend held.", "move")],
        "what_failed": [a_point("The size was off.", "prediction", "move")],
        "why": [a_point("It beat its outlook.", "p1")],
        "predictor_lessons": [a_point(f"Weigh {name}-LESSON.", "p1")],
        "planner_lessons": [a_point(f"Fetch {name}-PLANNING.", "move")],
    }


class Script(dict):
    """Each stage's reply, or a function of what it is asked."""

    def __init__(self):
        wants = {"sources": ["prices", "filings", "past_moves"]}
        super().__init__(
            planner=a_plan(PLAN), predictor=a_prediction(), wants=wants, review=a_review
        )

    def stage_of(self, asked):
        stages = {"questions": "planner", "reasons": "predictor", "sources": "wants"}
        return stages.get(next(iter(asked.schema["properties"])), "review")

    def __call__(self, asked):
        reply = self[self.stage_of(asked)]
        return reply(asked) if callable(reply) else reply


async def request(bus, job_id, **arguments):
    arguments = {"ticker": "ACME"} | arguments
    await bus.append(
        JobRequested(at=bus.clock(), job_id=job_id, kind="earnings", arguments=arguments)
    )


async def job_result(bus, job_id):
    async def find():
        trail = await bus.trail(job_trail(job_id))
        return next((each for each in trail if isinstance(each, JobFinished)), None)

    return await eventually(find)
