"""The commands with which a case looks at files, or damages them."""

import os
from collections.abc import Callable, Sequence

from .words import Word

# Takes a command's arguments, and gives its results if it has any.
Command = Callable[..., Sequence[Word] | None]


def list_files(path: bytes) -> list[bytes]:
    return sorted(os.listdir(path))


def count_linked(directory: bytes) -> list[bytes]:
    with os.scandir(directory) as entries:
        return [b"%d" % sum(entry.stat().st_nlink > 1 for entry in entries)]


def read_file(path: bytes) -> list[bytes]:
    with open(path, "rb") as file:
        return [file.read()]


def write_file(path: bytes, content: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(content)


def flip_byte(path: bytes, offset: bytes | int) -> None:
    content = bytearray(read_file(path)[0])
    content[int(offset)] ^= 1
    write_file(path, bytes(content))


def flip_text(directory: bytes, text: bytes) -> list[bytes]:
    """Damages the last byte of `text` in each file that holds it, and counts those."""
    count = 0
    for name in list_files(directory):
        path = os.path.join(directory, name)
        offset = read_file(path)[0].find(text)
        if offset >= 0:
            flip_byte(path, offset + len(text) - 1)
            count += 1
    return [b"%d" % count]


COMMANDS: dict[str, Command] = {
    "list-files": list_files,
    "count-linked": count_linked,
    "read-file": read_file,
    "write-file": write_file,
    "flip-byte": flip_byte,
    "flip-text": flip_text,
}
