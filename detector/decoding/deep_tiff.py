"""TIFF samples that Pillow does not know: 10 to 14 bits, floating-point colour, many channels."""

import io
import logging
from typing import IO, Any

import cv2
import numpy as np
import tifffile
from PIL import Image

from detector.common.arrays import Array
from detector.common.errors import ImageError
from detector.decoding.colour import image_of
from detector.decoding.document import check_size
from detector.decoding.metadata import Metadata

logging.getLogger("tifffile").addHandler(logging.NullHandler())

_PLAIN = (1, 8, 32946, 32773)  # None, Deflate and PackBits: tifffile needs no codecs for them.
_MOST_CHANNELS = 16


def deep_page(file: IO[bytes], frame: int) -> tuple[Image.Image, Metadata]:
    """Returns the image of a TIFF's directory number `frame`, counted from 0."""
    file.seek(0)
    copy = io.BytesIO(file.read())
    with tifffile.TiffFile(copy) as tiff:
        if frame >= len(tiff.pages):
            raise ImageError("the TIFF ends before this page")
        page = tiff.pages[frame].aspage()
        exif = Image.Exif()
        if orientation := page.tags.get("Orientation"):
            exif[orientation.code] = int(orientation.value)
            orientation.overwrite(1)  # Or OpenCV would turn it too.
        values = samples(page) if is_plain(page) else _by_opencv(page, copy, frame)
    # Further channels are bands or alpha, and no viewer agrees on them.
    colours = 3 if page.photometric == tifffile.PHOTOMETRIC.RGB else 1
    return image_of(values[..., :colours]), Metadata.of_exif(exif)


def is_plain(page: Any) -> bool:
    """Whether `samples` can decode this page of tifffile's."""
    whole_bytes = page.bitspersample in (8, 16, 32, 64)
    return page.compression in _PLAIN and page.predictor in (1, 2) and whole_bytes


def samples(page: Any) -> Array:
    """Returns the values of a page of tifffile's, as height x width x channels."""
    _check(page)
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    return np.concatenate(list(planes), axis=-1)


def _check(page: Any) -> None:
    check_size(page.imagewidth, page.imagelength * page.imagedepth)
    if page.samplesperpixel > _MOST_CHANNELS:
        raise ImageError(f"the TIFF has more than the limit of {_MOST_CHANNELS} channels")


def _by_opencv(page: Any, file: io.BytesIO, frame: int) -> Array:
    def decoded() -> Array:
        data = np.frombuffer(file.getvalue(), np.uint8)
        done, images = cv2.imdecodemulti(data, cv2.IMREAD_UNCHANGED, None, (frame, frame + 1))
        if not done:
            raise ImageError("the TIFF is damaged, or compressed in a way that is not supported")
        return np.atleast_3d(images[0])[..., 2::-1]

    _check(page)
    if page.planarconfig == tifffile.PLANARCONFIG.CONTIG:
        return decoded()
    # OpenCV mixes up separate planes, so each is shown to it as a grey image of its own.
    piece, planes = "Tile" if page.is_tiled else "Strip", []
    offsets = np.reshape(page.dataoffsets, (page.samplesperpixel, -1)).tolist()
    lengths = np.reshape(page.databytecounts, (page.samplesperpixel, -1)).tolist()
    grey = {"SamplesPerPixel": 1, "PhotometricInterpretation": 1, "PlanarConfiguration": 1}
    grey["BitsPerSample"] = page.bitspersample
    for plane in range(min(3, page.samplesperpixel)):
        where = {f"{piece}Offsets": offsets[plane], f"{piece}ByteCounts": lengths[plane]}
        for name, value in (grey | where).items():
            page.tags[name].overwrite(value)
        planes.append(decoded())
    return np.concatenate(planes, axis=-1)
