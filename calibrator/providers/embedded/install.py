"""Downloads and converts a model on first use, into the user's cache folder."""

import io
import logging
import math
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from calibrator.core.errors import CalibratorError
from calibrator.providers.embedded.catalog import MODELS, ModelSource

Progress = Callable[[str, int, int], None]
"""Takes a label, the amount done and the total."""

# Raise this when the conversion changes, so that older results are not reused.
_FORMAT = 1


def folder_for(model: str, source: ModelSource) -> Path:
    """It exists once the model is installed."""
    name = f"{model.removeprefix('embedded/')}-{source.revision[:12]}-v{_FORMAT}"
    return user_cache_path("calibrator", appauthor=False) / "models" / name


def download_notice(model: str) -> str:
    """Empty unless using this judge would start a download."""
    if model not in MODELS or folder_for(model, MODELS[model]).is_dir():
        return ""
    return f"{model} is downloaded once, on first use: {MODELS[model].download_gb:g} GB from Hugging Face."


def installed_folder(model: str, source: ModelSource, progress: Progress) -> Path:
    folder = folder_for(model, source)
    if folder.is_dir():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f"{folder.name}.lock")):
            if not folder.is_dir():
                _install(model, source, folder, progress)
    except OSError as error:
        raise CalibratorError(
            f"Cannot store {model} in {folder.parent}: {error}. "
            f"Check that the folder is writable and has {math.ceil(source.download_gb * 0.6)} GB free."
        ) from error
    return folder


def _install(model: str, source: ModelSource, folder: Path, progress: Progress) -> None:
    from calibrator.providers.embedded.convert import convert

    checkpoint = _download(model, source, progress)
    progress(f"Preparing {model}", 0, 1)
    # The folder appears only once complete, so an interrupted run leaves no half model to load.
    partial = folder.with_name(f"{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    convert(source, checkpoint, partial)
    partial.rename(folder)
    progress(f"Preparing {model}", 1, 1)


def _download(model: str, source: ModelSource, progress: Progress) -> Path:
    from huggingface_hub import constants, hf_hub_download
    from tqdm import tqdm  # type: ignore[import-untyped, unused-ignore]

    step = f"Downloading {model} ({source.download_gb:g} GB)"
    progress(step, 0, 1)

    class ReportingBar(tqdm):  # type: ignore[misc, type-arg, unused-ignore]
        def __init__(self, **options: Any) -> None:
            super().__init__(**{**options, "file": io.StringIO(), "disable": False})

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            if self.total:
                progress(step, int(self.n), int(self.total))

    constants.HF_HUB_DISABLE_TELEMETRY = True
    # The client otherwise logs its retries, and advice to sign in, over the caller's display.
    logging.getLogger("huggingface_hub").setLevel(logging.CRITICAL)
    try:
        for filename in ("config.json", "tokenizer.json", *source.weight_files):
            path = hf_hub_download(
                source.repository, filename, revision=source.revision, token=False, tqdm_class=ReportingBar
            )
    except Exception as error:  # The client's transports share no narrower base class.
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise CalibratorError(
            f"Cannot download {model} ({source.repository} on Hugging Face): {cause}. "
            f"Check the connection and that {math.ceil(source.download_gb * 1.6)} GB of disk is free, then try again. "
            "To use a mirror, set HF_ENDPOINT."
        ) from error
    return Path(path).parent
