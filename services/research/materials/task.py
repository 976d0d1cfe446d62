"""Parse the question, objective, constraints and non-goals from `task.md`."""

import re
from collections import defaultdict
from typing import get_args

from services.research.materials.manifest import Task
from shared.events.research import Objective

_LABELS = {
    "question": r"questions?|task|problem(?: statement)?|query|ask",
    "objective": r"objectives?(?: type)?|goals?|purpose",
    "constraints": r"constraints?|limits|limitations|restrictions|requirements|rules",
    "non_goals": r"non\W?goals?|out\Wof\Wscope|not in scope|exclusions|ignore",
}
_LISTS, _PROSE = ("constraints", "non_goals"), ("question", "loose")
_MARKER = re.compile(r"(?:[-*+•–]|\d{1,2}[.)])\s+(?:\[[ xX]\]\s+)?")
_RULE = re.compile(r"[-=*_ ]{3,}|```\w*")
_OTHER_LABEL = re.compile(r"[^:]{1,30}:")
_EMPTY_ITEMS = ("none", "n/a", "-", "")


def read_task(text: str) -> Task:
    parser = _TaskParser()
    for written in re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", text).splitlines():
        parser.add(written)
    parts = parser.parts
    goal, loose = " ".join(parts["objective"]), parts["loose"] + parts["title"]
    asked = [each for each in (goal, *loose) if each.endswith("?")]
    stated = [goal] if len(goal.split()) > 1 else []
    question = " ".join(parts["question"]) or next(iter(asked + stated + loose), "")
    constraints, non_goals = tuple(parts["constraints"]), tuple(parts["non_goals"])
    return Task(text, question, _objective(parts["objective"]), constraints, non_goals)


def _objective(items: list[str]) -> Objective | None:
    """Match the word only on its own: "Build a position" is not the `build` objective."""
    first = items[0].lower() if items else ""
    named = (each for each in get_args(Objective) if re.match(rf"\W*{each}\s*($|[^\w\s])", first))
    return next(named, None)


class _TaskParser:
    """Collects the items under each label: a bullet or a line, with its continuation lines."""

    def __init__(self) -> None:
        self.parts: defaultdict[str, list[str]] = defaultdict(list)
        self._open("loose")

    def add(self, written: str) -> None:
        line = re.sub(r"\*\*|__", "", written).strip()
        if not line or _RULE.fullmatch(line):
            self._can_continue = False
        elif level := len(line) - len(line.lstrip("#")):
            self._heading(line.strip("# "), level)
        elif marker := _MARKER.match(line):
            self._bullet(line[marker.end() :], is_indented=written[0].isspace())
        else:
            self._plain(line, is_indented=written[0].isspace())

    def _heading(self, line: str, level: int) -> None:
        named, rest = _label(line)
        if named == "question" and rest and level == 1:  # "# Task: NVDA" is only a title.
            named, line = None, rest
        if named:
            self._open(named, rest, level=level)
        elif not (self._section in _LABELS and 1 < self._level < level):
            self.parts["title"].append(line)
            self._open("loose" if level == 1 else "other", level=level)

    def _bullet(self, line: str, *, is_indented: bool) -> None:
        named, rest = _label(line)
        # "- Limits: 5% a position" is an item of a list, unless the labels are bullets too.
        is_item = self._section in _LISTS and (is_indented or not self._is_bulleted)
        if named and not is_item:
            self._open(named, rest, is_bulleted=True)
        else:
            self._item(line)

    def _plain(self, line: str, *, is_indented: bool) -> None:
        named, rest = _label(line)
        items, is_list = self.parts[self._section], self._section in _LISTS
        is_label = _OTHER_LABEL.fullmatch(line) if is_list else _OTHER_LABEL.match(line)
        if named and not (is_list and named == self._section and rest):
            self._open(named, rest)
        elif is_label and items and not self._level and self._section in _LABELS:
            self._open("other")
        elif self._can_continue and (is_indented or line[0].islower() or self._section in _PROSE):
            items[-1] += f" {line}"
        else:
            self._item(line)

    def _open(
        self, section: str, first: str = "", level: int = 0, is_bulleted: bool = False
    ) -> None:
        self._section, self._level, self._is_bulleted = section, level, is_bulleted
        self._item(first)

    def _item(self, line: str) -> None:
        self._can_continue = line.lower().rstrip(".") not in _EMPTY_ITEMS
        if self._can_continue:
            self.parts[self._section].append(line)


def _label(line: str) -> tuple[str | None, str]:
    """Return the section that a line starts, if any, and the text after its colon."""
    label, _, rest = line.partition(":")
    bare = re.sub(r"\(.*|^[\W\d]+|\W+$", "", label[:60].lower()).strip()
    bare = re.sub(r"^(?:the|my|our|main|core|key|hard|research|user|specific) ", "", bare)
    named = (name for name, words in _LABELS.items() if re.fullmatch(words, bare))
    return next(named, None), rest.strip()
