"""From bytes to text, in the encodings that spreadsheets write."""

import io

import charset_normalizer

from ..._core.messages import listed
from ..._core.notices import InputError, notify
from .limits import Refusal

_WESTERN = "cp1252"
_ENCODINGS = ["utf_8", "utf_16", _WESTERN]  # the last takes nearly any bytes, so it counts only where no other does
_ADVICE = "Give its encoding with --encoding, such as cp1251 or utf-16-le, or save it as UTF-8 CSV."


def encoding_of(content: bytes) -> str:
    # With a threshold of 1, nothing is ruled out for looking unlike prose, as tables do.
    matches = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1, enable_fallback=False)
    if not matches:
        raise Refusal(f"its text is not UTF-8, UTF-16 or {_WESTERN}. {_ADVICE}")
    encoding = min((name for match in matches for name in match.could_be_from_charset), key=_ENCODINGS.index)
    if encoding == _WESTERN:
        letters = sorted(set(content.translate(None, bytes(range(128))).decode(_WESTERN)))  # a word might be a name
        notify(
            "assumed_encoding",
            f"The file does not say how its text is encoded, so it is read as {_WESTERN}, which gives "
            f"the letters {listed(letters)}.",
            "If that is garbled, give --encoding, such as cp1250 or cp1251.",
        )
    return encoding


def as_utf8(content: bytes, encoding: str | None) -> bytes:
    """With plain line ends, and no byte-order mark."""
    encoding = encoding or encoding_of(content)
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding).read()
    except LookupError:
        raise InputError(f"--encoding {encoding} is not a known text encoding.") from None
    except UnicodeError as error:
        raise InputError(f"the file is not {encoding} text ({error}). {_ADVICE}") from None
    if "\0" in text:
        raise InputError(f"the file is not {encoding} text (it holds NUL characters). {_ADVICE}")
    return text.removeprefix("\ufeff").encode()
