"""A runner's process, and the lines that pass to and from it."""

import contextlib
import re
import resource
import subprocess
import threading
from pathlib import Path
from typing import NamedTuple

from .failure import Failure
from .words import Word

# Only so that a hang ends. No case comes near it.
PATIENCE_SECONDS = 120


class Answer(NamedTuple):
    status: str
    words: list[Word]


def encode(word: Word) -> str:
    return "-" if word is None else "x" + word.hex()


def decode(word: str) -> Word:
    return None if word == "-" else bytes.fromhex(word[1:])


class Runner:
    """Starts when it is first needed, and again after it has been killed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.process: subprocess.Popen[bytes] | None = None

    def started(self) -> subprocess.Popen[bytes]:
        if not self.process:
            pipe = subprocess.PIPE
            self.process = subprocess.Popen([self.path], stdin=pipe, stdout=pipe)
        return self.process

    def ask(self, command: str, words: list[Word]) -> Answer:
        process = self.started()
        assert process.stdin and process.stdout
        watchdog = threading.Timer(PATIENCE_SECONDS, process.kill)
        watchdog.start()
        try:
            with contextlib.suppress(BrokenPipeError):
                request = " ".join([command, *map(encode, words)])
                process.stdin.write(request.encode() + b"\n")
                process.stdin.flush()
            line = process.stdout.readline().decode(errors="replace")
            if not line:
                raise Failure(f"the runner hung or died, with code {process.wait()}")
        finally:
            watchdog.cancel()
        status, *results = line.removesuffix("\n").split(" ")
        if re.fullmatch("[A-Z_]+", status) and all(
            word == "-" or len(word) % 2 and re.fullmatch("x[0-9a-f]*", word)
            for word in results
        ):
            return Answer(status, [decode(word) for word in results])
        raise Failure(f"the runner's answer is malformed: {line[:200]!r}")

    def limit_files(self, size: Word) -> None:
        pid = self.started().pid
        hard = resource.prlimit(pid, resource.RLIMIT_FSIZE)[1]
        soft = hard if size is None else int(size)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (soft, hard))

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None

    def finish(self) -> None:
        """Ends the runner's input. A leak checker has its say in the exit code."""
        if self.process:
            rest, _ = self.process.communicate(timeout=PATIENCE_SECONDS)
            if self.process.returncode or rest:
                raise Failure(f"the runner left {rest!r} and code {self.process.returncode}")
