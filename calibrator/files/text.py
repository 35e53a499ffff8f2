"""Reading and writing files."""

import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from calibrator.errors import CalibratorError

MEGABYTE = 2**20
MAX_FILE_BYTES = 500 * MEGABYTE
MAX_HELD_BYTES = 32 * MEGABYTE
"""A larger table is streamed, and must be UTF-8: an encoding guessed from its start could garble the rest."""

Lines = Callable[[], Iterator[str]]
"""Each call starts from the first line."""

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "gb18030", "cp1251", "cp1252")
_TELLING_WORD = re.compile(rb"(?<![A-Za-z])[A-Za-z]*+[\x80-\xff][\x40-\xff]*")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        if path.is_dir():
            raise CalibratorError(f"{path} is a folder. Name a file in it.")
        if path.stat().st_size <= limit:
            with path.open("rb") as file:
                # A pipe reports no size, so the read is bounded as well.
                if len(data := file.read(limit + 1)) <= limit:
                    return data
    except FileNotFoundError:
        raise CalibratorError(f"{path} does not exist. Check the name and the folder.") from None
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from None
    raise CalibratorError(f"{path} is larger than {limit // MEGABYTE} MB. Use a smaller file.")


def _decoded(path: Path, limit: int) -> tuple[str, str]:
    import chardet

    data = read_bytes(path, limit)
    # Only words beyond ASCII tell encodings apart. Plain English, or one repeated name, would outvote them.
    telling = b"\n".join(dict.fromkeys(_TELLING_WORD.findall(data)))
    found = chardet.detect(telling, include_encodings=_ENCODINGS, max_bytes=limit)
    encoding = found["encoding"] or "utf-8"
    try:
        return data.decode(encoding), encoding
    except UnicodeError:
        raise CalibratorError(f"{path} is not text in a known encoding. Save it as UTF-8.") from None


def encoding_of(path: Path) -> str:
    """The encoding that `read_text` takes the file to have."""
    return _decoded(path, MAX_FILE_BYTES)[1]


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """The file's text, with every line ending as a line feed."""
    text, _ = _decoded(path, limit)
    if "\0" in text:
        raise _holds_nul(path, text.count("\n", 0, text.index("\0")) + 1)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_streamed(path: Path) -> bool:
    with suppress(OSError, ValueError):  # `read_bytes` names what is wrong with the path.
        return MAX_HELD_BYTES < path.stat().st_size <= MAX_FILE_BYTES
    return False


def read_lines(path: Path) -> Lines:
    """Unlike `splitlines`, leaves U+2028 inside its line."""
    if is_streamed(path):
        return partial(_streamed_lines, path)
    text = read_text(path)
    return lambda: map(re.Match.group, _LINE.finditer(text))


def _streamed_lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if "\0" in line:
                    raise _holds_nul(path, number)
                yield line
    except UnicodeError:
        raise CalibratorError(
            f"{path} is not UTF-8, which a table over {MAX_HELD_BYTES // MEGABYTE} MB must be. Save it as UTF-8."
        ) from None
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


def _unreadable(path: Path, error: Exception) -> CalibratorError:
    return CalibratorError(f"{path} cannot be read: {_cause(error)}. Check the path and access.")


def _holds_nul(path: Path, line: int) -> CalibratorError:
    return CalibratorError(f"{path}, line {line}: holds a NUL character. Save the file as plain UTF-8.")


def _cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)
