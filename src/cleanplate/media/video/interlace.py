"""Whole frames from interlaced ones."""

import gc
from collections.abc import Iterable, Iterator

import av
from av.filter import Graph
from av.video import VideoFrame


def deinterlace(frames: Iterable[VideoFrame]) -> Iterator[VideoFrame]:
    """One whole frame for each, at its first field's moment. It depends on the frames before and after."""
    graph, form = None, None
    for frame in frames:
        if form != (form := (frame.width, frame.height, frame.format.name)):
            yield from _filtered(graph, None)
            graph = _deinterlacer(frame)
        yield from _filtered(graph, frame)
    yield from _filtered(graph, None)
    # PyAV's graphs are reference cycles that hold frames, and sampling makes one for each sample.
    del graph
    gc.collect(1)


def _filtered(graph: Graph | None, frame: VideoFrame | None) -> Iterator[VideoFrame]:
    if graph is None:
        return
    graph.vpush(frame)
    while True:
        try:
            whole = graph.vpull()
        except av.BlockingIOError, av.EOFError:
            return
        if whole.pts is not None:
            whole.pts //= 2  # yadif counts in fields.
        yield whole


def _deinterlacer(like: VideoFrame) -> Graph:
    graph = Graph()
    graph.threads = 1
    source = graph.add(
        "buffer",
        f"video_size={like.width}x{like.height}:pix_fmt={like.format.name}:time_base=1/1:pixel_aspect=1/1"
        f":colorspace={like.colorspace}:range={like.color_range}",
    )
    # Without its spatial check, yadif leaves what stands still at full resolution.
    yadif = graph.add("yadif", "mode=send_frame_nospatial:deint=interlaced")
    graph.link_nodes(source, yadif, graph.add("buffersink")).configure()
    return graph
