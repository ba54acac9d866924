"""Photos, image sequences and TIFF stacks."""

from cleanplate.media.stills.files import read_image, read_mask, read_profile
from cleanplate.media.stills.reader import Stills

__all__ = ["Stills", "read_image", "read_mask", "read_profile"]
