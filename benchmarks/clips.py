"""Long video files for the benchmarks, made quickly by repeating a few encoded seconds."""

from itertools import cycle, islice

import av
from common import frames_of, street

RATE = 30


def encode(path, frames, gap=250):
    """With x264's default preset and quality."""
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", RATE, {"x264-params": f"keyint={gap}:scenecut=0"})
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        stream.cctx.thread_type = "AUTO"
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        file.mux(stream.encode())
    return path


def long_clip(folder, seconds, gap=250):
    """1080p. Files that are already in the folder are used again."""
    loop, path = folder / f"loop-{gap}.mp4", folder / f"street-{seconds}s-{gap}.mp4"
    length = gap * (500 // gap)
    if not loop.exists():
        encode(loop, list(islice(cycle(frames_of(street(1920, 1080, 125))), length)), gap)
    if not path.exists():
        with av.open(str(loop)) as source, av.open(str(path), "w") as file:
            stream = file.add_stream_from_template(source.streams.video[0])
            packets = [(bytes(it), it.pts, it.dts, it.is_keyframe) for it in source.demux() if it.size]
            tick = source.streams.video[0].time_base
            for k, (data, pts, dts, is_keyframe) in enumerate(islice(cycle(packets), seconds * RATE)):
                packet, offset = av.Packet(data), int(k // length * length / tick / RATE)
                packet.pts, packet.dts, packet.time_base = pts + offset, dts + offset, tick
                packet.stream, packet.is_keyframe = stream, is_keyframe
                file.mux(packet)
    return path
