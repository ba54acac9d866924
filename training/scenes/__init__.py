"""Generated recordings with true masks: all that the network knows of the world."""

from training.scenes.scene import Clip, make_clip

__all__ = ["Clip", "make_clip"]
