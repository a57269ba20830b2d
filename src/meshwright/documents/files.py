"""Bytes to text and back."""

from __future__ import annotations

import codecs
import os
import re
import unicodedata
import uuid
from collections.abc import Iterable
from pathlib import Path

from meshwright.errors import InputError
from meshwright.units import SIZE

PathLike = str | os.PathLike[str]
MAX_FILE_BYTES = 256 * 2**20
_FENCE = re.compile(r"^```\w*[ \t]*$", re.M)


def is_file(path: PathLike) -> bool:
    return os.path.exists(path) and not os.path.isdir(path)


def read_text(path: PathLike, limit: int = MAX_FILE_BYTES) -> str:
    """UTF-8, or UTF-16 with its byte-order mark, with line ends made plain."""
    try:
        with open(path, "rb") as stream:
            raw = stream.read(limit + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise _file_error(path, f"cannot be read ({reason})", "Check the path.") from None
    if len(raw) > limit:
        problem = f"is larger than the limit of {SIZE.show(limit)}"
        raise _file_error(path, problem, "Check that it is the right file, or split it.")
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        problem = f"is not UTF-8 text (byte {error.start})"
        raise _file_error(path, problem, "Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_typed(path: PathLike, limit: int = MAX_FILE_BYTES) -> str:
    """Text without what pasting adds to it: no-break spaces, split accents and code fences."""
    text = unicodedata.normalize("NFC", read_text(path, limit)).replace("\u00a0", " ")
    return _FENCE.sub("", text) if text.lstrip().startswith("```") else text


def write_text(path: PathLike, text: str) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and not target.is_file():
            target.write_text(text, encoding="utf-8")  # a pipe or a device must not be replaced
        else:
            _replace(target, text)
    except OSError as error:
        problem = f"cannot be written ({error.strerror})"
        raise _file_error(path, problem, "Choose a file in a folder you can write to.") from None


def refuse_overwriting(
    output: PathLike | None, inputs: Iterable[PathLike], flag: str = "--output"
) -> None:
    for path in inputs if output is not None and is_file(output) else ():
        if is_file(path) and os.path.samefile(path, output or ""):
            remedy = "Write to another file."
            raise InputError("is also read", field=flag, value=output, remedy=remedy)


def _replace(target: Path, text: str) -> None:
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with open(draft, "x", encoding="utf-8", newline="") as stream:
            stream.write(text)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _file_error(path: PathLike, problem: str, remedy: str) -> InputError:
    return InputError(problem, field="file", file=os.fspath(path), remedy=remedy)
