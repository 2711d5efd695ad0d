"""The commands with which a case looks at files, or damages them."""

import os


def list_files(path):
    return sorted(os.listdir(path))


def read_file(path):
    with open(path, "rb") as file:
        return [file.read()]


def write_file(path, content):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(content)


def flip_byte(path, offset):
    content = bytearray(read_file(path)[0])
    content[int(offset)] ^= 1
    write_file(path, content)


def flip_text(directory, text):
    """Damages the last byte of `text` in each file that holds it, and counts those."""
    count = 0
    for name in list_files(directory):
        path = os.path.join(directory, name)
        offset = read_file(path)[0].find(text)
        if offset >= 0:
            flip_byte(path, offset + len(text) - 1)
            count += 1
    return [b"%d" % count]


COMMANDS = {
    "list-files": list_files,
    "read-file": read_file,
    "write-file": write_file,
    "flip-byte": flip_byte,
    "flip-text": flip_text,
}
