"""Reading and writing files."""

import codecs
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.sample import text_encoding

MEGABYTE = 2**20
MAX_FILE_BYTES = 500 * MEGABYTE
MAX_HELD_BYTES = 32 * MEGABYTE
"""A larger table is streamed, as UTF-8 unless told otherwise: a guess from its start could garble the rest."""

Lines = Callable[[], Iterator[str]]
"""Each call starts from the first line."""

_LEAST_CONFIDENCE = 0.002
"""Below this, chardet has recognised nothing, as in UTF-8 with one stray byte."""
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        if path.is_dir():
            raise CalibratorError(f"{path} is a folder. Name a file in it.")
        if (size := path.stat().st_size) <= limit:
            with path.open("rb") as file:
                # A read reserves all that it asks for, so only a pipe, which reports no size, asks for the limit.
                if len(data := file.read(size + 1)) > size:
                    data += file.read(limit - size)
                if len(data) <= limit:
                    return data
    except FileNotFoundError:
        raise CalibratorError(f"{path} does not exist. Check the name and the folder.") from None
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from None
    raise CalibratorError(f"{path} is larger than {limit // MEGABYTE} MB. Use a smaller file.")


def _named(encoding: str, start: bytes) -> str:
    """As in browsers, a UTF-8 mark outranks the name: the tables that we write have one."""
    try:
        return "utf-8-sig" if start.startswith(codecs.BOM_UTF8) else text_encoding(encoding)
    except ValueError as error:
        raise CalibratorError(f"{error}.") from None


def _detected(data: bytes) -> str:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1, prefer_superset=True)
    return (found["confidence"] >= _LEAST_CONFIDENCE and found["encoding"]) or "utf-8"


def encoding_of(path: Path) -> str:
    """The encoding that `read_text` takes the file to have, if it is told none."""
    return _detected(read_bytes(path))


def read_text(path: Path, limit: int = MAX_FILE_BYTES, encoding: str | None = None) -> str:
    """The file's text, with every line ending as a line feed."""
    data = read_bytes(path, limit)
    try:
        text = data.decode(_named(encoding, data) if encoding else _detected(data)).removeprefix("\ufeff")
    except UnicodeError:
        raise CalibratorError(
            f"{path} is not text in {encoding or 'a known encoding, such as UTF-8'}.", Remedy.NAME_ENCODING
        ) from None
    if "\0" in text:
        raise _holds_nul(path, text.count("\n", 0, text.index("\0")) + 1)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_streamed(path: Path) -> bool:
    with suppress(OSError, ValueError):  # `read_bytes` names what is wrong with the path.
        return MAX_HELD_BYTES < path.stat().st_size <= MAX_FILE_BYTES
    return False


def read_lines(path: Path, encoding: str | None = None) -> Lines:
    """Unlike `splitlines`, leaves U+2028 inside its line."""
    if is_streamed(path):
        return partial(_streamed_lines, path, encoding)
    text = read_text(path, encoding=encoding)
    return lambda: map(re.Match.group, _LINE.finditer(text))


def _streamed_lines(path: Path, encoding: str | None) -> Iterator[str]:
    try:
        with path.open("rb") as raw:
            start = raw.read(len(codecs.BOM_UTF8))
        with path.open(encoding=_named(encoding or "utf-8", start)) as file:
            for number, line in enumerate(file, 1):
                if "\0" in line:
                    raise _holds_nul(path, number)
                yield line
    except UnicodeError:
        expected = encoding or f"UTF-8, which a table over {MAX_HELD_BYTES // MEGABYTE} MB is taken to be"
        raise CalibratorError(f"{path} is not {expected}.", Remedy.NAME_ENCODING) from None
    except OSError as error:
        raise _unreadable(path, error) from None


def mend_surrogates(text: str) -> str:
    """Joins the halves that `\\u` escapes leave. A lone half, which cannot be stored, becomes U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which replaces `path` only if the block succeeds."""
    target = Path(os.path.realpath(path))
    # The suffix is kept because some writers choose their format by it.
    temporary = target.parent / f".{secrets.token_hex(8)}{target.suffix}"
    try:
        if target.exists() and not target.is_file():
            raise CalibratorError(f"{path} is a folder or a device. Name a file to write.")
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        raise CalibratorError(
            f"{path} cannot be written: {_cause(error)}. Close it if it is open, or choose another place."
        ) from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_file(path: Path, content: str | bytes) -> None:
    """Whole or not at all. Text is written as UTF-8."""
    with write_atomically(path) as temporary:
        if isinstance(content, str):
            temporary.write_text(content, encoding="utf-8")
        else:
            temporary.write_bytes(content)


def protect_inputs(out: Path, *inputs: Path | None) -> None:
    if any(path and path.exists() and out.exists() and out.samefile(path) for path in inputs):
        raise CalibratorError(f"{out} is one of your input files, which are never overwritten. Choose another name.")


def _unreadable(path: Path, error: Exception) -> CalibratorError:
    return CalibratorError(f"{path} cannot be read: {_cause(error)}. Check the path and access.")


def _holds_nul(path: Path, line: int) -> CalibratorError:
    return CalibratorError(f"{path}, line {line}: holds a NUL character. Save the file as plain UTF-8.")


def _cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)
