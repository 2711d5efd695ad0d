"""Turns written words into bytes, or None for an absent value, and matches results."""

import random
import re
import time
from pathlib import Path

from .failure import Failure
from .syntax import PART

Word = bytes | None

FUNCTIONS: dict[str, object] = {
    "now": lambda: time.time_ns() // 10**6,
    "u64": lambda number: (number % 2**64).to_bytes(8, "little"),
    "pattern": lambda length: random.Random(length).randbytes(length),
}


def flatten(value: object) -> list[Word]:
    if isinstance(value, (list, tuple)):
        return [word for item in value for word in flatten(item)]
    if value is None or isinstance(value, bytes):
        return [value]
    return [str(value).encode()]


def show(words: list[Word]) -> str:
    def one(word: Word) -> str:
        if word is None:
            return "-"
        if len(word) > 300:
            return f"{one(word[:40])}({len(word)} bytes)"
        text = repr(word)[2:-1]
        return text if re.fullmatch(r"[\w:][\w:-]*", text) else f'"{text}"'

    rest = [f"({len(words)} words)"] if len(words) > 80 else []
    return " ".join([one(word) for word in words[:80]] + rest)


class Scope:
    """What the words of one case can refer to."""

    def __init__(self, directory: Path) -> None:
        self.directory = bytes(directory)
        self.variables: dict[str, int | bytes] = {}

    def __str__(self) -> str:
        values = self.variables.items()
        return "{" + ", ".join(f"{name}: {show(flatten(value))}" for name, value in values) + "}"

    def compute(self, part: str) -> list[Word]:
        try:
            return flatten(eval(part[1:-1], FUNCTIONS | {"dir": self.directory} | self.variables))
        except Exception as error:
            raise Failure(f"{part}: {error}") from error

    def join(self, word: str) -> bytes:
        joined = b""
        for part in re.findall(PART, word):
            if part[0] == "{":
                for computed in self.compute(part):
                    if computed is None:
                        raise Failure(f"{part}: an absent value cannot be part of a word")
                    joined += computed
            elif part[0] == '"':
                joined += part[1:-1].encode().decode("unicode_escape").encode("latin-1")
            else:
                joined += part.strip("`").encode()
        return joined

    def expand(self, word: str) -> list[Word]:
        """The words that `word` stands for: several if it computes a list."""
        if word == "-":
            return [None]
        if word[0] == "@":
            return [self.directory + b"/" + self.join(word[1:])]
        if re.fullmatch(r"\{[^{}]*\}", word):
            return self.compute(word)
        return [self.join(word)]

    def matches(self, patterns: list[str], words: list[Word]) -> bool:
        if not patterns:
            return not words
        pattern, rest = patterns[0], patterns[1:]
        if pattern == "...":
            return any(self.matches(rest, words[n:]) for n in range(len(words) + 1))
        if pattern.startswith(("~", "??")) or re.fullmatch(r"[\w:]*\?\w+", pattern):
            count = 1
            first = words[0] if words else None
            fits = first is not None and self.fits(pattern, first)
        else:
            wanted = self.expand(pattern)
            count = len(wanted)
            fits = words[:count] == wanted
        return fits and self.matches(rest, words[count:])

    def fits(self, pattern: str, word: bytes) -> bool:
        if pattern[0] == "~":
            return self.join(pattern[1:]) in word
        if pattern.startswith("??"):
            self.variables[pattern[2:]] = word
            return True
        prefix, variable = pattern.split("?")
        number = re.fullmatch(prefix.encode() + rb"(\d+)", word)
        if number:
            self.variables[variable] = int(number[1])
        return number is not None
