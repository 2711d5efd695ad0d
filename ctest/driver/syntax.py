"""Reads files of cases into steps, whose words are still as they were written."""

import re
from pathlib import Path
from typing import NamedTuple

from .failure import Failure

SETUPS = Path(__file__).parent.parent / "setups"

# A word is made of quoted or raw text, computed parts and plain characters.
PART = r'"(?:[^"\\]|\\.)*"|`[^`]*`|\{[^{}]*\}|[^\s"`{}#]'
TOKEN = re.compile(rf"(?P<word>(?:{PART})+)|#.*|(?P<stray>\S)")


class Step(NamedTuple):
    place: str
    words: list[str]


class Case(NamedTuple):
    name: str
    steps: list[Step]


def read_steps(path: Path) -> list[Step]:
    steps: list[Step] = []
    for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
        place = f"{path}:{number}"
        tokens = list(TOKEN.finditer(line))
        if any(token["stray"] for token in tokens):
            raise Failure(f"{place}: a quote or a brace is not matched")
        words = [token["word"] for token in tokens if token["word"]]
        if not words:
            continue
        if line[0].isspace() and steps:
            steps[-1].words.extend(words)
        elif words[0] == "use" and len(words) == 2:
            steps += read_steps(SETUPS / f"{words[1]}.txt")
        else:
            steps.append(Step(place, words))
    return steps


def read_cases(path: Path) -> list[Case]:
    cases = []
    for step in read_steps(path):
        if step.words[0] == "case":
            cases.append(Case(" ".join(step.words[1:]), []))
        elif cases:
            cases[-1].steps.append(step)
        else:
            raise Failure(f"{step.place}: a command comes before the first case")
    if not cases or not all(case.steps for case in cases):
        raise Failure(f"{path}: the file, or a case in it, is empty")
    return cases


def split(words: list[str], separator: str) -> list[list[str]]:
    """The runs of words between separators."""
    runs: list[list[str]] = [[]]
    for word in words:
        if word == separator:
            runs.append([])
        else:
            runs[-1].append(word)
    return runs
