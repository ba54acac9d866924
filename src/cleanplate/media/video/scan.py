"""One pass over a video's packets, which decodes only the first frame. Headers are not believed."""

import os
from array import array
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags
from av.video import VideoFrame, VideoStream

from cleanplate.arrays import Array
from cleanplate.media.limits import MAX_FRAMES, check_frame_count
from cleanplate.media.reader import DamagedError, mean_rate
from cleanplate.media.video.clocks import ANIMATIONS, cine_moments, has_no_delays
from cleanplate.media.video.container import fraction, open_file, read_packets
from cleanplate.media.video.convert import Layout, layout_of
from cleanplate.media.video.index import NO_STAMP, PACKET, FrameIndex, index_frames

_USUAL_RATE, _BROWSER_RATE = Fraction(25), Fraction(10)
_VP8_SHOW_FRAME = 0x10
_ENDINGS = {"gif": b"\0;", "apng": b"IEND"}
_TRANSPORT_PACKET_BYTES = (188, 192, 204)
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
# Xvid follows a packed keyframe with an empty packet of at most these bytes, marked as a keyframe too.
_LARGEST_PLACEHOLDER = 19


@dataclass(frozen=True, eq=False)
class VideoFile:
    path: Path
    layout: Layout
    index: FrameIndex
    notes: list[str]


def scan(path: Path) -> VideoFile:
    container, stream = open_file(path)
    with container:
        packets, first, silent = _list_packets(container, stream, path)
        layout = layout_of(first, stream, path)
        codec, tick = stream.cctx, fraction(stream.time_base) or Fraction(1)
        rates = [
            fraction(rate) for rate in (stream.average_rate, stream.guessed_rate, codec.framerate) if rate
        ]
        notes = []
        kind = container.format.name
        steady_animation = kind in ANIMATIONS and len(np.unique(packets["duration"])) == 1
        if (
            Flags.no_timestamps in Flags(container.format.flags)
            or kind == "jpeg_pipe"
            or (steady_animation and has_no_delays(path))
        ):
            packets["pts"] = packets["dts"] = NO_STAMP
            packets["duration"] *= kind not in ANIMATIONS
            rates = [_BROWSER_RATE if kind in ANIMATIONS else fraction(codec.framerate) or _USUAL_RATE]
            notes.append(f"{path} has no timestamps: its times assume {float(rates[0]):g} frames a second")
        if kind == "avi":
            _restamp_avi(packets)
        if codec.name == "mpeg4":
            packets["key"] &= packets["size"] > _LARGEST_PLACEHOLDER
        if codec.name == "h264" and layout.interlaced and codec.framerate:
            _mark_second_fields(packets, float(1 / (codec.framerate * tick)))
        cut_off = bool(packets["corrupt"][-1]) and first.pts != len(packets) - 1
        packets["hidden"][-1] |= cut_off
        leading = 0
        if codec.has_b_frames:
            leading = _hide_leading_pictures(packets, first.pts or 0, silent, stamps_tell=kind != "avi")
        if orphans := _hide_orphans(packets, first.pts or 0):
            notes.append(
                f"{path} starts between keyframes: {orphans} frames before its frame 0 cannot be decoded"
            )
        if packets["hidden"].all():
            raise DamagedError(f"{path} is damaged: it holds no whole frame")
        index = index_frames(
            packets[: len(packets) - cut_off], tick, rates or [_USUAL_RATE], codec.has_b_frames
        )
        if kind == "cine":
            index = _retimed(index, cine_moments(path))
        start = max(int(packets["pts"][index.last_packets[0]]), 0)
        notes += _losses(
            path,
            index,
            _promised_seconds(container, stream, start) - float(leading / index.rate),
            cut_off or _ends_early(path, kind),
        )
        # An animation's editor joins equal frames into one that lasts longer.
        notes += [] if kind in ANIMATIONS else _gaps(path, index)
    return VideoFile(path, layout, index, notes)


def _list_packets(
    container: InputContainer, stream: VideoStream, path: Path
) -> tuple[Array, VideoFrame, set[int]]:
    """The table of packets; the first frame that decodes, with its packet's number as its pts; and the
    packets that the codec took until then without a complaint, and made no frame of.
    """
    table, frames, taken = array("q"), list[VideoFrame](), set[int]()
    vp8 = stream.cctx.name == "vp8"
    stream.cctx.thread_count = 1
    for number, packet in enumerate(read_packets(container, stream)):
        if number == MAX_FRAMES:
            check_frame_count(number + 1, path)
        pts, dts = packet.pts, packet.dts
        table.extend(
            (
                NO_STAMP if pts is None else pts,
                NO_STAMP if dts is None else dts,
                packet.duration or 0,
                packet.size,
                packet.is_keyframe,
                packet.is_corrupt,
                packet.is_discard or (vp8 and not memoryview(packet)[0] & _VP8_SHOW_FRAME),
                False,
            )
        )
        if not frames:
            packet.pts = number
            with suppress(av.FFmpegError):
                frames = stream.decode(packet)
                taken.add(number)
    with suppress(av.FFmpegError):
        frames += stream.decode(None)
    if not frames or not table:
        raise DamagedError(f"{path} is damaged or empty: none of its frames can be decoded")
    return np.frombuffer(table, PACKET), frames[0], taken.difference(frame.pts for frame in frames)


def _restamp_avi(packets: Array) -> None:
    # A picture that starts after the sound still has its first frame at 0, and the delay after it.
    steps = np.diff(packets["dts"][1:])
    if len(steps) and (steps == steps[0]).all():
        packets["dts"][0] = packets["dts"][1] - steps[0]
    # AVI stores no pts, and FFmpeg's guesses are wrong where Xvid packs two frames into one packet.
    packets["pts"] = packets["dts"]


def _mark_second_fields(packets: Array, ticks_per_frame: float) -> None:
    """Camcorders store the two fields of a frame as two packets, each half a frame long."""
    is_field = np.abs(packets["duration"] / ticks_per_frame - 0.5) < 0.1
    count = np.cumsum(is_field)
    in_a_row = count - np.maximum.accumulate(np.where(is_field, 0, count))
    # A file that was cut can begin with a second field; the first keyframe is a first one.
    first_key = np.argmax(packets["key"])
    if is_field[: first_key + 1].all():
        in_a_row[in_a_row == np.arange(1, len(packets) + 1)] += first_key % 2
    packets["second_field"] = is_field & (in_a_row % 2 == 0)
    packets["hidden"] |= packets["second_field"]


def _retimed(index: FrameIndex, moments: Array | None) -> FrameIndex:
    count = len(index.times)
    if moments is None or len(moments) < count or count < 2 or not (np.diff(moments) > 0).all():
        return index
    times = moments[:count].round(9)
    rate = mean_rate(times) or index.rate
    return replace(index, times=times, rate=rate, duration=float(times[-1] + 1 / rate))


def _hide_leading_pictures(packets: Array, first: int, silent: set[int], *, stamps_tell: bool) -> int:
    """In a file cut at an open group, some frames after the first keyframe belong before it, and lean on
    frames that were cut away. Players show none of them, and the file is whole. Returns their number.
    """
    stamps, count = packets["pts"], 0
    for number in range(first + 1, len(packets)):
        if packets["second_field"][number]:
            continue
        if number not in silent or (stamps_tell and NO_STAMP != stamps[first] < stamps[number]):
            break
        count += 1
        packets["hidden"][number] = True
        if not stamps_tell:  # They are in the order of decoding, so the keyframe's turn comes after these.
            packets["pts"][first], packets["dts"][first] = stamps[number], packets["dts"][number]
    return count


def _hide_orphans(packets: Array, first_decoded: int) -> int:
    """A stream that was joined midway begins with frames that lean on others from before the file."""
    first_key = int(np.argmax(packets["key"]))
    orphan = np.arange(len(packets)) < min(first_key, first_decoded)
    lost = int((orphan & (packets["hidden"] == 0)).sum())
    packets["hidden"] |= orphan
    return lost


def _promised_seconds(container: InputContainer, stream: VideoStream, start: int) -> float:
    """How long the header says that the picture lasts; 0 if it does not say."""
    tick, kind = float(stream.time_base or 0), container.format.name
    if kind == "avi":
        return (stream.frames - start) * tick
    if kind.startswith("mov"):
        return (stream.duration or 0) * tick
    if kind.startswith("matroska"):
        end = (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0
        with suppress(KeyError, ValueError):
            hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
            end = 3600 * hours + 60 * minutes + seconds
        return end - start * tick
    return 0


def _ends_early(path: Path, kind: str) -> bool:
    """For the containers whose cut-off files FFmpeg reads without a sign."""
    size = path.stat().st_size
    if kind == "mpegts":
        return all(size % packet for packet in _TRANSPORT_PACKET_BYTES)
    with path.open("rb") as file:
        if kind == "asf":
            properties = file.read(2**16).partition(_ASF_FILE_PROPERTIES)[2]
            return size < int.from_bytes(properties[24:32], "little")
        file.seek(-min(size, 16), os.SEEK_END)
        return kind in _ENDINGS and _ENDINGS[kind] not in file.read()


def _losses(path: Path, index: FrameIndex, promised: float, cut_off: bool) -> list[str]:
    notes = []
    steps = np.diff(index.times, append=index.duration)
    usual = float(np.median(steps))
    ending = f"it ends after {len(index.times)} frames, at {index.duration:.2f} s"
    if promised > index.duration + 1.5 * usual and promised > index.times[-1] + 1.5 * steps.max():
        notes.append(f"{path} is cut off, or its header is wrong: {ending} of {promised:.2f} s")
    elif cut_off:
        notes.append(f"{path} is cut off: {ending}")
    return notes


def _gaps(path: Path, index: FrameIndex) -> list[str]:
    notes = []
    steps = np.diff(index.times, append=index.duration)
    usual = float(np.median(steps))
    # Only in a steady film is a long step a loss rather than a variable frame rate.
    # Nor is it at the very end, where trimming without re-encoding drops a B-frame or two.
    gaps = np.flatnonzero(steps[:-4] > 1.75 * usual)
    if len(gaps) and np.mean(np.abs(steps - usual) < 0.1 * usual) > 0.9:
        missing = round(steps[gaps].sum() / usual) - len(gaps)
        notes.append(
            f"{path} lacks about {missing} frames, which were dropped or damaged; "
            f"the first gap follows frame {gaps[0]}, at {index.times[gaps[0]]:.2f} s"
        )
    return notes
