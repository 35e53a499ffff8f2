"""Images as judges get them, in a file each. Prompts and anchors stay whole when the originals move or change."""

from collections.abc import Iterable
from pathlib import Path

from calibrator.core.errors import CalibratorError
from calibrator.core.images import Image, images_in
from calibrator.core.sample import Sample
from calibrator.core.settings import STATE_FOLDER
from calibrator.files.images import file_of, read_redrawn, redrawn
from calibrator.files.text import write_file


class KeptImages:
    def __init__(self, project: Path) -> None:
        self._folder = project.absolute() / STATE_FOLDER / "images"

    def read(self, image: Image) -> bytes:
        """Writes nothing."""
        if (kept := self._folder / image.key).exists():
            return read_redrawn(kept)
        if original := file_of(image):
            return redrawn(image, original)
        raise CalibratorError(
            f"The image {image.mark} is neither among the samples nor in {self._folder}. If an anchor shows it, name "
            "its file under that anchor's `images`, or remove the anchor."
        )

    def keep(self, image: Image, data: bytes | None = None) -> Path:
        if not (kept := self._folder / image.key).exists():
            data = data or self.read(image)
            write_file(kept, data)
        return kept

    def keep_those_of(self, samples: Iterable[Sample]) -> None:
        """Decodes each, so that a damaged one is found before anything is paid for."""
        for sample in samples:
            for image in images_in(sample.text):
                self.keep(image)
