"""Reading and writing whole files."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from calibrator.errors import CalibratorError

MEGABYTE = 2**20
MAX_FILE_BYTES = 500 * MEGABYTE

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "gb18030", "cp1251", "cp1252")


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
        raise CalibratorError(f"{path} cannot be read: {_cause(error)}. Check the path and access.") from None
    raise CalibratorError(f"{path} is larger than {limit // MEGABYTE} MB. Use a smaller file.")


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """The file's text, with every line ending as a line feed."""
    import chardet

    data = read_bytes(path, limit)
    found = chardet.detect(data, include_encodings=_ENCODINGS, no_match_encoding="utf-8", max_bytes=limit)
    try:
        text = data.decode(found["encoding"] or "utf-8")
    except UnicodeError:
        raise CalibratorError(f"{path} is not text in a known encoding. Save it as UTF-8.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise CalibratorError(f"{path}, line {line}: holds a NUL character. Save the file as plain UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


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


def _cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)
