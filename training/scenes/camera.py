"""From the scene to stored frames: shake, lens, sensor and codec."""

import io

import av
import cv2
import numpy as np

from training.scenes.dice import Dice
from training.scenes.textures import LUMA, Picture, blurred


class Camera:
    def __init__(self, dice: Dice, side: int, grey: bool, ideal: bool, windy: bool) -> None:
        """An `ideal` one has no blur and no codec, as in a simulation or a raw stack."""
        self._dice, self._side, self._grey = dice, side, grey
        self._shake = dice.pick({0: 3.5 if windy else 9, dice.scale(0.05, 0.6): 1.4, dice.scale(1, 10): 1.3})
        self._hunts = dice.between(0.1, 0.5) * dice.chance(0.1), dice.between(0.6, 2.2)
        self._blur = 0 if ideal else dice.pick({0: 2, dice.between(0.3, 0.8): 5, dice.between(0.8, 1.5): 1})
        self._sharpening = dice.between(0.3, 1.5) * (not ideal and dice.chance(0.3))
        self._bleed = dice.between(0.6, 2) * (not ideal and dice.chance(0.4))
        self._gain = dice.pick({1: 7, dice.scale(0.15, 1): 1, dice.between(1, 1.5): 1.5})
        self._black = dice.between(-0.15, 0.2) * dice.chance(0.2)
        self._noise = dice.pick({0: 0.5, dice.scale(0.3, 3.5): 7, dice.scale(3, 14): 1.7}) / 255
        self._grain, self._coloured = dice.between(0.4, 1) * dice.chance(0.4), dice.between(0, 1)
        self._shot_noise, self._night = dice.between(-0.5, 1), dice.chance(0.06)
        self._hot = dice.random.integers(0, side, (2, dice.whole(1, 12) * dice.chance(0.08)))
        self._codec = "none" if ideal else dice.pick({"none": 1.5, "jpeg": 4, "h264": 4.5})
        self._quality = dice.between(0, 1)

    def __call__(self, picture: Picture, truth: Picture) -> tuple[Picture, Picture]:
        """A uint8 frame, and the truth moved with it."""
        dice, side, blur, zoom = self._dice, self._side, self._blur, 1.0
        if dice.chance(self._hunts[0]):
            amount = dice.between(0.2, 1)
            blur, zoom = blur + amount * self._hunts[1], 1 + amount * dice.between(0, 0.015)
        if self._shake or zoom != 1:
            matrix = cv2.getRotationMatrix2D((side / 2, side / 2), dice.around(0.15) * self._shake, zoom)
            matrix[:, 2] += dice.normal(2) * self._shake * 0.6
            picture, truth = (
                cv2.warpAffine(it, matrix, (side, side), borderMode=cv2.BORDER_REFLECT)
                for it in (picture, truth)
            )
            if self._shake > 1 and dice.chance(0.4):
                smear = dice.whole(1, 1 + int(self._shake / 4)) * 2 + 1
                picture = cv2.blur(picture, (1, smear) if dice.chance(0.5) else (smear, 1))
        picture = blurred(picture * (self._gain * (1 - self._black)) + self._black, blur)
        if self._sharpening:
            picture = picture + self._sharpening * (picture - blurred(picture, 1.2))
        if self._grey:
            picture = (picture @ LUMA)[..., None]
        elif self._bleed:
            luma = (picture @ LUMA)[..., None]
            picture = luma + blurred(picture - luma, self._bleed)
        picture = picture + self._sensor_noise(picture)
        picture[tuple(self._hot)] = 1
        return (picture * 255 + 0.5).clip(0, 255).astype(np.uint8).squeeze(), truth

    def _sensor_noise(self, picture: Picture) -> Picture:
        dice, side = self._dice, self._side
        grain = dice.normal(side, side, 1)
        if not self._grey and self._coloured > 0.3:
            grain = (grain + self._coloured * 1.5 * dice.normal(side, side, 3)) * 0.7
        grain = np.atleast_3d(blurred(grain, self._grain)) * (1 + 1.5 * self._grain)
        level = self._noise * (dice.between(2, 6) if self._night and dice.chance(0.2) else 1)
        return np.asarray(grain * level * (1 + self._shot_noise * (picture.clip(0, 1) - 0.5)))

    def stored(self, frames: list[Picture]) -> list[Picture]:
        if self._codec == "jpeg":
            qualities = (int(30 + 65 * self._quality + self._dice.around(4)) for _ in frames)
            coded = (
                cv2.imencode(".jpg", it[..., ::-1] if it.ndim == 3 else it, (cv2.IMWRITE_JPEG_QUALITY, q))[1]
                for it, q in zip(frames, qualities, strict=True)
            )
            return [
                cv2.imdecode(it, cv2.IMREAD_GRAYSCALE if self._grey else cv2.IMREAD_COLOR_RGB) for it in coded
            ]
        return self._through_h264(frames) if self._codec == "h264" else frames

    def _through_h264(self, frames: list[Picture]) -> list[Picture]:
        file, layout = io.BytesIO(), "gray" if self._grey else "rgb24"
        options = {
            "qp": str(int(36 - 20 * self._quality)),
            "preset": "veryfast",
            "g": str(self._dice.whole(2, 20)),
            "threads": "1",
        }
        with av.open(file, "w", "h264") as out:
            stream = out.add_stream("libx264", 25, options, width=self._side, height=self._side)
            for frame in frames:
                out.mux(stream.encode(av.VideoFrame.from_ndarray(frame, layout)))
            out.mux(stream.encode())
        with av.open(io.BytesIO(file.getvalue()), "r", "h264") as video:
            return [np.ascontiguousarray(it.to_ndarray(format=layout)) for it in video.decode(video=0)]
