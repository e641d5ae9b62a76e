"""Decoding text files, so that the result does not depend on the encoding or the line endings."""

import codecs
import unicodedata
from pathlib import Path

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


def read_text(path: Path, encoding: str | None) -> str:
    """Decode a file by its byte-order mark if it has one, or else by `encoding` or as UTF-8."""
    try:
        name = codecs.lookup(encoding or "utf-8").name
    except LookupError:
        raise ValueError(
            f"There is no encoding named {encoding!r}. Give one of Python's, such as 'cp1252'."
        ) from None
    raw = path.read_bytes()
    name = next((codec for bom, codec in _BYTE_ORDER_MARKS.items() if raw.startswith(bom)), name)
    if name in ("utf-16", "utf-32"):  # Python would guess the byte order, and could be wrong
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
    """Normalize line endings, and apply Unicode NFC, in which "é" is one character as typed."""
    text = text.replace("\ufeff", "")  # concatenated files have several byte-order marks
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))
