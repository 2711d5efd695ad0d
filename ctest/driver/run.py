"""Plays one case."""

import re
import time
from pathlib import Path

from . import files
from .failure import Failure
from .runner import PATIENCE_SECONDS, Answer, Runner
from .syntax import Case, split
from .words import Scope, Word, show


class Mismatch(Failure):
    """An answer that is not the expected one, or not yet."""


class Run:
    def __init__(self, runner: Runner, directory: Path, checks_messages: bool) -> None:
        self.runner = runner
        self.scope = Scope(directory)
        self.checks_messages = checks_messages
        self.handles: list[Word] = []
        self.own_commands: dict[str, files.Command] = files.COMMANDS | {
            "let": self.let,
            "check": self.check,
            "kill": self.kill,
            "limit-files": runner.limit_files,
        }

    def play(self, case: Case) -> None:
        for step in case.steps:
            try:
                self.take(step.words)
            except (Failure, OSError) as failure:
                written = " ".join(step.words)
                raise Failure(f"  {step.place}: {written}\n  {failure}") from failure
        for name in reversed(self.handles):
            self.expect([], self.runner.ask("free", [name]))

    def take(self, words: list[str]) -> None:
        if words[0] == "repeat":
            for turn in range(int(self.scope.join(words[1]))):
                self.scope.variables["i"] = turn
                self.take(words[2:])
        elif words[0] == "eventually":
            self.take_until_it_passes(words[1:])
        else:
            commands, *results = split(words, "->")
            for command in split(commands, ";"):
                answer = self.call(command)
                if answer.status != "OK":
                    break
            self.expect(sum(results, []), answer)

    def take_until_it_passes(self, words: list[str]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return self.take(words)
            except Mismatch:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def call(self, words: list[str]) -> Answer:
        makes_handle = words[1:2] == ["="]
        command, *written = [words[2], words[0], *words[3:]] if makes_handle else words
        arguments = [each for word in written for each in self.scope.expand(word)]
        if command in self.own_commands:
            return Answer("OK", list(self.own_commands[command](*arguments) or []))
        if makes_handle and arguments[0] in self.handles:
            raise Failure(f"the name {words[0]} is in use")
        answer = self.runner.ask(command, arguments)
        if makes_handle and answer.status == "OK":
            self.handles.append(arguments[0])
        if command == "free":
            self.handles.remove(arguments[0])
        return answer

    def expect(self, patterns: list[str], answer: Answer) -> None:
        if patterns and re.fullmatch(r"[A-Z_|]{2,}", patterns[0]):
            texts = patterns[1:] if self.checks_messages else []
            is_expected = answer.status in patterns[0].split("|") and all(
                self.scope.matches(["~" + text], answer.words) for text in texts
            )
        else:
            is_expected = answer.status == "OK" and self.scope.matches(patterns, answer.words)
        if not is_expected:
            raise Mismatch(f"got {answer.status} {show(answer.words)} with {self.scope}")

    def let(self, name: bytes, value: bytes) -> None:
        self.scope.variables[name.decode()] = int(value)

    def check(self, condition: bytes) -> None:
        if condition != b"True":
            raise Mismatch(f"does not hold with {self.scope}")

    def kill(self) -> None:
        self.runner.kill()
        self.handles.clear()
