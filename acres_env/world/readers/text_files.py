"""Looking into the text files among the boundaries."""

from pathlib import Path

NOT_UTF8 = "it is not UTF-8 text; save it as UTF-8"


def head(path: Path) -> bytes:
    """The start of a file, by which its format is told; without the zeros of UTF-16."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(8192).replace(b"\0", b"")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(NOT_UTF8) from None
