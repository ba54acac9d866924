"""Reading headers with Pillow, whose limit and warnings are the whole process's and must be left as found."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

from PIL import Image

from cleanplate.media.limits import MAX_PIXELS

_one_at_a_time = RLock()


@contextmanager
def lenient() -> Iterator[None]:
    """A photo with broken EXIF is still good, and our own limit on size is checked on every header."""
    with _one_at_a_time, warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")
        warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
        theirs, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = theirs
