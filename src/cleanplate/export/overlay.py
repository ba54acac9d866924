"""The recording with its masks drawn on it, as an MP4 that browsers play."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av

from cleanplate.export.preview import Preview
from cleanplate.export.video import Encoding, open_container, stream_like, video_file
from cleanplate.export.writer import Footage, Output, Writer
from cleanplate.media.marks import MARK

# Pieces are NUT, which keeps exact times that do not start at zero.
# A fixed quantiser spares x264 its analysis of each frame.
_H264 = Encoding("nut", "libx264", "yuv420p", {"preset": "ultrafast", "qp": "25"})
_SLIDES_PER_SECOND = Fraction(2)
_LONGEST_SLIDE_SHOW = 30
_HIGHEST_RATE = 240


@contextmanager
def _open(path: Path, footage: Footage) -> Iterator[Writer]:
    preview, stream = Preview(footage.recording.shape, footage.levels), stream_like(footage)
    clock = stream.clock
    # Nobody wants to watch a time-lapse in real time, or five photos in a fifth of a second.
    if footage.whole.photos or not 1 <= clock.rate <= _HIGHEST_RATE or not clock.true_times:
        rate = _SLIDES_PER_SECOND if footage.whole.count <= _LONGEST_SLIDE_SHOW else Fraction(25)
        clock = clock._replace(rate=rate, true_times=False)
    with video_file(path, _H264, stream._replace(size=preview.size, clock=clock), rebase=False) as append:
        yield Writer(
            lambda result: (clock.tick(result.frame), preview.outlined(result, stream.profile)), append
        )


def _join(pieces: Sequence[Path], path: Path) -> None:
    with open_container(path, "mp4", movflags="+faststart") as whole:
        origin, last = None, -1
        for piece in pieces:
            with av.open(piece, format="nut") as part:
                source = part.streams.video[0]
                if not whole.streams:
                    stream = whole.add_stream_from_template(source)
                    stream.time_base, stream.metadata["handler_name"] = source.time_base, MARK
                for packet in part.demux(source):
                    if packet.pts is not None:
                        origin = packet.pts if origin is None else origin
                        last = packet.pts = packet.dts = max(packet.pts - origin, last + 1)
                        packet.stream = stream
                        whole.mux(packet)


OVERLAY = Output(_open, _join, costly=True)
