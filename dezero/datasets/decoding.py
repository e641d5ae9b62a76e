"""Reading a text file so that the same text gives the same string, however it was saved."""

import codecs
import unicodedata
from pathlib import Path

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


def read_text(path: Path, encoding: str | None) -> str:
    """The file's text, by its byte-order mark, or else by `encoding`, or else as UTF-8."""
    try:
        name = codecs.lookup(encoding or "utf-8").name
    except LookupError:
        raise ValueError(
            f"There is no encoding named {encoding!r}. Give one of Python's, such as 'cp1252'."
        ) from None
    raw = path.read_bytes()
    name = next((marked for mark, marked in _MARKS.items() if raw.startswith(mark)), name)
    if name in ("utf-16", "utf-32"):  # Python would guess the order, and could get other letters
        raise ValueError(
            f"Cannot read {path} as {name}: it has no byte-order mark. Name the order too, with "
            f"encoding='{name}-le' (as on Windows) or encoding='{name}-be'."
        )
    try:
        text = raw.decode(name)
    except UnicodeDecodeError as error:
        line = normalized(raw[: error.start].decode(name, "replace")).count("\n") + 1
        raise ValueError(
            f"Cannot read {path} as {name}: line {line} has the byte {raw[error.start]:#04x}. Save "
            "it as UTF-8, or name its encoding, as in encoding='cp1252' or encoding='shift_jis'."
        ) from None
    if "\0" in text:  # English in UTF-16 is also valid UTF-8, with a zero beside each letter
        raise ValueError(
            f"Cannot read {path} as {name}: it holds zero bytes, so it is binary, or UTF-16 with "
            "no byte-order mark. Save it as plain UTF-8, or name its encoding, as in "
            "encoding='utf-16-le'."
        )
    return normalized(text)


def normalized(text: str) -> str:
    """The text with one kind of line end, and with "é" as one character, as a keyboard gives it."""
    text = text.replace("\ufeff", "")  # files that were joined have several byte-order marks
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))
