"""Opening a video file as that file and nothing else, and reading its packets past any damage."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer
from av.rational import AVRational
from av.stream import Discard, Disposition
from av.video import VideoStream

from cleanplate.errors import CleanplateError
from cleanplate.media.files import check_file, suffix
from cleanplate.media.limits import MAX_PIXELS, check_frame_size
from cleanplate.media.reader import DamagedError

# FFmpeg goes by content, and would also follow playlists, patterns and scripts to other files and hosts.
_SELF_CONTAINED_FORMATS = (
    "apng,asf,av1,avi,cine,dhav,dv,flv,gif,h264,hevc,ivf,jpeg_pipe,m4v,matroska,mjpeg,mov,mpeg,mpegts,"
    "mpegvideo,mpjpeg,mxf,nut,obu,ogg,rm,webp_anim,wtv,yuv4mpegpipe"
)
_ERRORS_IN_A_ROW = 100


def open_file(path: Path) -> tuple[InputContainer, VideoStream]:
    check_file(path)
    try:
        container = av.open(
            f"file:{path}",
            container_options={"format_whitelist": _SELF_CONTAINED_FORMATS, "protocol_whitelist": "file"},
            # Opening decodes a frame unless told not to, and its size has not been checked yet.
            # FFmpeg would slow an animation's brief frames down, as browsers do.
            options={"codec_whitelist": "none", "min_delay": "0"},
        )
    except av.FFmpegError:
        raise DamagedError(f"{path} {_why_unreadable(path)}") from None
    try:
        return container, main_stream(container, path)
    except CleanplateError:
        container.close()
        raise


def main_stream(container: InputContainer, name: object) -> VideoStream:
    """The film itself, not cover art or a preview. The demuxer is told to skip the other streams."""
    films = [
        stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic
    ]
    if not films:
        raise DamagedError(f"{name} has no video track")
    films = [stream for stream in films if stream.cctx is not None]
    if not films:
        raise DamagedError(f"{name} is in a video codec that FFmpeg cannot decode")
    # An animated AVIF also holds its first frame as a still.
    film = max(films, key=lambda stream: (stream.cctx.width * stream.cctx.height, stream.frames > 1))
    if film.cctx.width and film.cctx.height:
        check_frame_size(film.cctx.width, film.cctx.height, name)
    film.cctx.options = {"max_pixels": str(MAX_PIXELS)}
    for stream in container.streams:
        if stream is not film:
            stream.discard = Discard.all
    return film


def read_packets(container: InputContainer, stream: VideoStream) -> Iterator[av.Packet[VideoStream]]:
    """From where the container stands. After an error, a demuxer can often find its feet again."""
    errors = 0
    while errors < _ERRORS_IN_A_ROW:
        try:
            for packet in container.demux(stream):
                if packet.size:
                    errors = 0
                    yield packet
            return
        except av.FFmpegError:
            errors += 1


def fraction(ratio: AVRational) -> Fraction:
    """Zero for what FFmpeg leaves unset, which may have a denominator of zero."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(0)


def _why_unreadable(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(12)
    if head[4:8] == b"ftyp" and suffix(path) in (".mp4", ".mov", ".m4v", ".3gp"):
        return (
            "is damaged or cut off: its index (the moov box), without which no frame decodes, is unreadable"
        )
    return "is not a video or a picture in a supported format, or its header is damaged"
