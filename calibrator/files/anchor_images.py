"""Anchors' images on their way into a rubric from files, and out of it again."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from calibrator.core.errors import CalibratorError
from calibrator.core.images import Image, images_in
from calibrator.core.rubric import Anchor, Dimension, Rubric
from calibrator.files.images import copy_name, find_image, read_image
from calibrator.files.text import write_file
from calibrator.files.yaml import dump_yaml

FOLDER = "anchor-images"


class ImageFile(NamedTuple):
    path: str
    """From the folder of the file that names it."""
    data: bytes


def read_anchor_images(dimension: Dimension, folder: Path, source: str) -> Dimension:
    """Each file that an anchor names becomes a mark in its text. Paths start at `folder`."""

    def read(number: int, anchor: Anchor) -> Anchor:
        try:
            marks = [read_image(find_image(name, folder)).mark for name in anchor.images]
        except CalibratorError as error:
            raise CalibratorError(f"{source}, anchor {number} of {dimension.name}: {error}") from None
        lines = [*(mark for mark in marks if mark not in anchor.text), anchor.text]
        return anchor.model_copy(update={"text": "\n".join(filter(None, lines)), "images": ()})

    return dimension.model_copy(update={"anchors": tuple(read(*own) for own in enumerate(dimension.anchors, 1))})


def with_images_read(rubric: Rubric, folder: Path, source: str) -> Rubric:
    dimensions = tuple(read_anchor_images(dimension, folder, source) for dimension in rubric.dimensions)
    return rubric.model_copy(update={"dimensions": dimensions})


def anchor_files(rubric: Rubric, read: Callable[[Image], bytes]) -> dict[Image, ImageFile]:
    return {image: ImageFile(f"{FOLDER}/{copy_name(image, data := read(image))}", data) for image in rubric.images}


def naming_files(rubric: Rubric, files: Mapping[Image, ImageFile]) -> Rubric:
    """As it is written out. Reading it gives `rubric` again."""

    def named(anchor: Anchor) -> Anchor:
        return anchor.model_copy(update={"images": tuple(files[i].path for i in images_in(anchor.text) if i in files)})

    for dimension in rubric.dimensions:
        rubric = rubric.with_dimension(dimension.model_copy(update={"anchors": tuple(map(named, dimension.anchors))}))
    return rubric


def write_with_images(rubric: Rubric, path: Path, read: Callable[[Image], bytes]) -> None:
    files = anchor_files(rubric, read)
    write_files(files.values(), path.parent)
    path.write_text(dump_yaml(naming_files(rubric, files).model_dump(exclude_defaults=True)), encoding="utf-8")


def write_files(files: Iterable[ImageFile], folder: Path) -> None:
    for file in files:
        write_file(folder / file.path, file.data)
