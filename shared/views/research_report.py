"""A research report's layout, and its rendering as Markdown or plain text."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from shared.events.citations import Statement
from shared.events.recommendations import Usage
from shared.events.research import Conflict, DeepDive, Finding, OpenQuestion, Report
from shared.formats.fit_summary import MAX_SUMMARY_BYTES, fit_summary
from shared.formats.text import counted, escape_markdown, flattened
from shared.formats.times import show_time
from shared.views.model_spending import at_prices

Tone = Literal["good", "warn", "down", "lost"]

_OPEN_CONFLICT = "Open Conflict"

_QUESTION_BYTES = 140  # Of a summary.
_RESOLUTIONS = {
    "factual": "Settled",
    "interpretive": "Both views",
    "valuation": "Both views",
    "risk": "Cautious view",
}
_ROLES = {
    "systems": "what really drives it",
    "inversion": "how it could go wrong",
    "allocator": "what else the money and time could do",
    "incentives": "who is rewarded for what",
    "epistemic": "what is known, and what is only believed",
    "screener": "how it compares with its peers",
    "fundamental": "the business, and its price",
    "technical": "price and volume",
}
_CHECKS: dict[str, Tone] = {"verified": "good", "unverifiable": "warn", "contradicted": "down"}
_LEVELS: dict[str, Tone] = {"high": "good", "medium": "warn", "low": "down"}
_LEANS: dict[str, Tone] = {"positive": "good", "negative": "down", "needs_more_info": "warn"}


class Badge(NamedTuple):
    """A label with fixed text, so that a model's text can never pass for one."""

    word: str
    tone: Tone = "lost"


class Item(NamedTuple):
    text: str
    mark: Badge | None = None
    details: tuple[str, ...] = ()
    evidence: tuple[Statement, ...] = ()  # Shown before the text.


class Part(NamedTuple):
    key: str
    title: str
    items: tuple[Item, ...]
    note: str = ""


def parts(report: Report) -> list[Part]:
    """The six main parts, even if empty, and then any other part that has items."""
    findings = map(_finding, report.key_findings)
    conflicts = sorted(report.conflicts, key=lambda conflict: not conflict.is_open)
    six = [
        _part("findings", "Summary of Key Findings", findings, "No findings remain."),
        _part("conflicts", "Conflict Report", map(_conflict, conflicts), "None was recorded."),
        _part("plan", "Deep-Dive Plan", map(_step, report.deep_dive_plan), "No step is proposed."),
        _part("open", "Open Questions", map(_open, report.open_questions), "None was recorded."),
        _part("direction", "Preliminary Direction", [_direction(report)]),
        _part("confidence", "Confidence Assessment", [_confidence(report)]),
    ]
    limits = [
        *(Item(text, Badge("Constraint")) for text in report.constraints),
        *(Item(text, Badge("Non-goal")) for text in report.non_goals),
    ]
    withdrawn = _part("withdrawn", "Withdrawn Claims", map(_withdrawn, report.withdrawn))
    others = [
        _part("others", "Other Findings", map(_finding, report.other_findings)),
        withdrawn._replace(note="Do not rely on these claims."),
        _part("gaps", "Gaps", map(Item, report.gaps)),
        _part("reading", "How Much Was Read", map(Item, report.reading)),
        _part("wishes", "Your Limits", limits),
        _part("panel", "The Panel", map(_seat, report.panel)),
        _part("sources", "Sources", map(Item, report.sources)),
        _part("cost", "Cost", [_cost(report)]),
    ]
    return six + [part for part in others if part.items]


def origin(statement: Statement) -> str:
    """A statement's source, with its time and link if it has them."""
    when = show_time(statement.at, year=True) if statement.at else None
    return ", ".join(filter(None, [statement.source, when, statement.url]))


def quotation(statement: Statement) -> str:
    text = f"“{statement.text}”" if statement.is_quoted else statement.text
    return f"{text} ({where})" if (where := origin(statement)) else text


def byline(report: Report) -> str:
    about = f" ({', '.join(report.tickers)})" if report.tickers else ""
    return f"Objective: {report.objective}{about}. Made {show_time(report.made_at, year=True)}."


def lean(report: Report) -> Badge:
    """The direction's badge. A positive one with low confidence is amber, not green."""
    tone = _LEANS.get(report.direction, "lost")
    is_weak = tone == "good" and report.confidence == "low"
    return Badge(report.direction.replace("_", " ").capitalize(), "warn" if is_weak else tone)


def verdict(report: Report) -> str:
    return f"{lean(report).word}, with {report.confidence} confidence"


def tally(report: Report) -> str:
    """How many findings were verified, and the counts of withdrawn claims, conflicts and gaps."""
    findings = (*report.key_findings, *report.other_findings)
    verified = sum(finding.check == "verified" for finding in findings)
    issues = {
        "withdrawn claim": len(report.withdrawn),
        _OPEN_CONFLICT: sum(conflict.is_open for conflict in report.conflicts),
        "gap": len(report.gaps),
    }
    checked = f"{verified} of {counted(len(findings), 'finding')} verified"
    listed = (counted(count, name) for name, count in issues.items() if count)
    return ", ".join([checked if findings else "No findings remain", *listed]) + "."


def show_cost(usage: Usage) -> str:
    tokens = counted(usage.input_tokens + usage.output_tokens, "token")
    dollars = "no price set" if usage.usd is None else f"${usage.usd:,.2f}"
    if usage.usd and usage.usd < 0.01:
        dollars = "under $0.01"
    return f"{counted(usage.calls, 'call')}, {tokens}, {at_prices(dollars, usage.prices)}"


def summary(report: Report) -> str:
    """A short summary. Findings are never truncated, since that could reverse their meaning."""
    above = [
        fit_summary([flattened(report.question)], _QUESTION_BYTES),
        f"{verdict(report)}. {tally(report)}",
    ]
    cost = f"Cost: {show_cost(report.usage)}."
    for finding in report.key_findings:
        if finding.inference:  # A passage is too long for a summary, so its place is given.
            places = "; ".join(dict.fromkeys(each.source or "no data" for each in finding.evidence))
            text = f"{_opinion(finding)} ({places})"
        else:
            text = finding.text
        line = flattened(f"{finding.check.capitalize()}, from {_author(finding)}: {text}")
        if len("\n".join([*above, line, cost]).encode()) > MAX_SUMMARY_BYTES:
            break
        above.append(line)
    return "\n".join([*above, cost])


def plain_text(report: Report) -> list[str]:
    lines = [
        flattened(report.question),
        flattened(byline(report)),
        f"{verdict(report)}. {tally(report)}",
    ]
    for part in parts(report):
        lines += ["", part.title, *([f"  {part.note}"] if part.note else [])]
        for item in part.items:
            first, *rest = map(flattened, _lines(item))
            lines.append(f"  - {f'[{item.mark.word}] ' if item.mark else ''}{first}".rstrip())
            lines += (f"      {line}" for line in rest)
    return lines


def markdown(report: Report) -> str:
    blocks = [
        f"# {escape_markdown(report.question)}",
        escape_markdown(byline(report)),
        f"**{verdict(report)}.** {tally(report)}",
    ]
    for part in parts(report):
        blocks += filter(None, [f"## {part.title}", part.note, "\n".join(map(_bullet, part.items))])
    return "\n\n".join(blocks) + "\n"


def _bullet(item: Item) -> str:
    mark = f"**{item.mark.word}.** " if item.mark else ""
    first, *rest = map(escape_markdown, _lines(item))
    return "\n".join([f"- {mark}{first}".rstrip(), *(f"  - {line}" for line in rest)])


def _lines(item: Item) -> list[str]:
    return [*map(quotation, item.evidence), item.text, *item.details]


def _part(key: str, title: str, items: Iterable[Item], if_empty: str = "") -> Part:
    listed = tuple(items)
    return Part(key, title, listed, "" if listed else if_empty)


def _finding(finding: Finding) -> Item:
    basis = "Basis" if finding.check == "verified" else "Why"
    details = (
        *(f"Warning (opinion): {each}" for each in finding.warnings),
        f"From {_author(finding)}, {finding.confidence} confidence",
        f"{basis}: {finding.basis}",
    )
    mark = Badge(finding.check.capitalize(), _CHECKS[finding.check])
    return Item(_opinion(finding), mark, details, finding.evidence)


def _opinion(finding: Finding) -> str:
    if not finding.evidence:
        return finding.text
    return f"Opinion: {finding.inference or 'left out, as the model typed figures in it.'}"


def _withdrawn(finding: Finding) -> Item:
    why = "Contradicted" if finding.check == "contradicted" else "Unsupported"
    details = (f"From {_author(finding)}", f"{why}: {finding.basis}")
    return Item(_opinion(finding), Badge("Withdrawn", "down"), details, finding.evidence)


def _author(finding: Finding) -> str:
    return f"{finding.source}{', as an assumption' if finding.is_assumption else ''}"


def _conflict(conflict: Conflict) -> Item:
    sides = (f"From {side.source}: {side.text}" for side in conflict.positions)
    outcome = [f"Outcome: {conflict.resolution}"] if conflict.resolution else []
    if conflict.is_open:
        mark = Badge(_OPEN_CONFLICT, "warn")
        outcome.append("Your call: which of these do you go by?")
    else:
        mark = Badge(_RESOLUTIONS[conflict.kind])
    return Item(f"{conflict.topic} ({conflict.kind})", mark, (*sides, *outcome))


def _step(step: DeepDive) -> Item:
    return Item(step.action, details=_labelled(Why=step.rationale, For=", ".join(step.agents)))


def _open(question: OpenQuestion) -> Item:
    tone: Tone = "warn" if question.priority == "high" else "lost"
    mark = Badge(f"{question.priority.capitalize()} priority", tone)
    return Item(question.question, mark, _labelled(For=question.owner))


def _direction(report: Report) -> Item:
    """Explains "positive" as a yes: for a question about a short, it means a falling price."""
    answer = {"positive": "yes", "negative": "no"}.get(report.direction)
    meaning = (f"That is a {answer} to the question as it was asked.",) if answer else ()
    return Item(report.direction_why, lean(report), meaning)


def _confidence(report: Report) -> Item:
    mark = Badge(report.confidence.capitalize(), _LEVELS[report.confidence])
    return Item(tally(report), mark, report.confidence_why)


def _seat(name: str) -> Item:
    """A seat's name is its specialist's, and then its ticker if it has one."""
    role = _ROLES.get(name.partition(" ")[0])
    return Item(f"{name}: {role}" if role else name)


def _cost(report: Report) -> Item:
    models = ", ".join(report.models)
    details = _labelled(Models=models, Rounds=str(report.rounds), Stopped=report.stopped_because)
    return Item(show_cost(report.usage), details=details)


def _labelled(**texts: str) -> tuple[str, ...]:
    return tuple(f"{label}: {text}" for label, text in texts.items() if text)
