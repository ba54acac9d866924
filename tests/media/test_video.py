"""Each form of video gives the frames and times of its clean twin."""

import io
import os
import pickle
from fractions import Fraction

import av
import numpy as np
import pytest
from media.clips import H264, LOSSLESS, assert_like, film, images, times, write_video
from media.field_pairs import encode_fields
from PIL import Image

from cleanplate.errors import CleanplateError
from cleanplate.media.open import open_recording

FILM = film()
STEADY = [index / 25 for index in range(len(FILM))]
FINE = {"qmax": "2", "g": "10"}
OPEN_GROUPS = {"options": {"crf": "12", "x264-params": "keyint=10:b-adapt=0:scenecut=0:open-gop=1"}}
FORMS = {
    "h264.mp4": H264,
    "h264.MOV": H264,
    "h264.mkv": H264,
    "h264.avi": H264,
    "h264.MTS": H264 | {"format": "mpegts"},
    "h264.flv": H264,
    "fragments.mp4": H264 | {"container_options": {"movflags": "frag_keyframe+empty_moov"}},
    "open-groups.mp4": OPEN_GROUPS,
    "open-groups.avi": OPEN_GROUPS,
    "intra-refresh.mp4": {"options": {"crf": "12", "x264-params": "keyint=6:intra-refresh=1"}},
    "hevc.mp4": {
        "codec": "libx265",
        "options": {"crf": "12", "x265-params": "keyint=10:log-level=0:pools=1"},
    },
    "vp8.webm": {"codec": "libvpx", "options": FINE | {"qmin": "0", "b": "1M"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"crf": "8", "g": "10", "cpu-used": "8"}},
    "mpeg4.avi": {"codec": "mpeg4", "options": FINE | {"bf": "2"}},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj422p", "options": FINE},
    "raw.avi": {"codec": "rawvideo", "pix_fmt": "bgr24"},
    "wmv2.wmv": {"codec": "wmv2", "options": FINE},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": FINE | {"bf": "2"}},
    "ffv1.mkv": LOSSLESS,
    "png.mov": {"codec": "png", "pix_fmt": "rgb24"},
}


def assert_seeks_exactly(recording):
    for index, image in enumerate(images(recording)):
        assert np.array_equal(recording.frame(index).image, image)


@pytest.mark.parametrize("name", FORMS)
def test_containers_and_codecs(tmp_path, name):
    recording = open_recording(write_video(tmp_path / name, FILM, **FORMS[name]))
    assert (recording.count, recording.frame_rate, recording.dtype) == (30, 25, np.uint8)
    assert_like(images(recording), FILM)
    assert times(recording) == STEADY
    assert [frame.name for frame in recording.frames()][:2] == ["000000", "000001"]
    assert_seeks_exactly(recording)
    samples = list(recording.sample(5, pairs=True))
    assert [sample.frame.index for sample in samples] == [3, 9, 15, 21, 27]
    assert_like(np.stack([sample.soon_after for sample in samples]), FILM[4::6])
    assert recording.notes == []


def test_bare_h264_stream(tmp_path):
    recording = open_recording(write_video(tmp_path / "pi.h264", FILM, rate=30, **H264))
    assert_like(images(recording), FILM)
    assert_seeks_exactly(recording)
    assert recording.frame_rate == 30
    assert "no timestamps" in recording.notes[0]


def test_gif_with_its_own_delays(tmp_path):
    pictures = [Image.fromarray(frame) for frame in FILM[:4]]
    pictures[0].save(
        tmp_path / "a.gif", save_all=True, append_images=pictures[1:], duration=[100, 50, 300, 100]
    )
    recording = open_recording(tmp_path / "a.gif")
    assert_like(images(recording), FILM[:4])
    assert times(recording) == pytest.approx([0, 0.1, 0.15, 0.45])
    assert_seeks_exactly(recording)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_phone_clips_come_upright(tmp_path, degrees, mirror):
    stored = np.rot90(FILM[:, :, ::-1] if mirror else FILM, -degrees // 90, axes=(1, 2))

    def tag(container, stream):
        stream.set_display_rotation(degrees, hflip=mirror)

    recording = open_recording(write_video(tmp_path / "a.mp4", stored, prepare=tag, **H264))
    assert recording.shape == FILM.shape[1:]
    assert_like(images(recording), FILM)
    assert all(frame.image.flags.c_contiguous and frame.image.flags.writeable for frame in recording.frames())


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_variable_frame_rate(tmp_path, name):
    stamps = np.cumsum([0, *np.random.default_rng(0).choice([20, 33, 100, 400], 29)]).tolist()
    path = write_video(tmp_path / name, FILM, stamps=stamps, tick=Fraction(1, 1000), **H264)
    recording = open_recording(path)
    assert times(recording) == pytest.approx([stamp / 1000 for stamp in stamps])
    assert_like(images(recording, start=stamps[7] / 1000, end=stamps[20] / 1000), FILM[7:20])
    assert recording.notes == []


def test_containers_that_round_their_stamps_give_the_same_times(tmp_path):
    rate = Fraction(30000, 1001)
    mp4, mkv = (write_video(tmp_path / name, FILM, rate=rate, **H264) for name in ("a.mp4", "a.mkv"))
    assert times(mp4) == times(mkv) == pytest.approx([index / rate for index in range(30)], abs=1e-9)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi"])
def test_first_timestamp_is_not_zero(tmp_path, name):
    recording = open_recording(
        write_video(
            tmp_path / name,
            FILM,
            stamps=range(5000, 5030),
            **FORMS["mjpeg.avi" if "avi" in name else "h264.mp4"],
        )
    )
    assert times(recording) == STEADY
    assert_like(images(recording, start="0.6s"), FILM[15:])
    assert recording.notes == []


def test_a_clip_trimmed_by_an_edit_list_starts_where_players_start_it(tmp_path):
    recording = open_recording(write_video(tmp_path / "a.mp4", FILM, stamps=range(-4, 26), **H264))
    assert_like(images(recording), FILM[4:])
    assert (times(recording), recording.notes) == (STEADY[:26], [])
    assert_seeks_exactly(recording)


def test_a_clock_that_restarts_midway(tmp_path):
    halves = [write_video(tmp_path / "a.ts", half, **H264).read_bytes() for half in np.split(FILM, 2)]
    (tmp_path / "joined.ts").write_bytes(b"".join(halves))
    recording = open_recording(tmp_path / "joined.ts")
    assert_like(images(recording), FILM)
    assert times(recording) == pytest.approx(STEADY)
    assert_seeks_exactly(recording)


@pytest.mark.parametrize("claimed", [0, 7, 9000])
def test_a_wrong_frame_count_is_not_believed(tmp_path, claimed):
    path = write_video(tmp_path / "a.avi", FILM, **FORMS["mjpeg.avi"])
    data = bytearray(path.read_bytes())
    for at in (data.index(b"avih") + 24, data.index(b"strh") + 40):
        assert data[at] == 30
        data[at : at + 4] = claimed.to_bytes(4, "little")
    path.write_bytes(data)
    assert open_recording(path).count == 30
    assert_like(images(path), FILM)


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv444p", "bgr0"])
def test_odd_sizes(tmp_path, pix_fmt):
    odd = film(10, 47, 61)
    assert_like(images(write_video(tmp_path / "a.mkv", odd, "ffv1", pix_fmt=pix_fmt)), odd, 2)


@pytest.mark.parametrize("order", ["tff", "bff"])
def test_interlacing_leaves_no_combs_and_keeps_still_detail(tmp_path, order):
    moments = np.repeat(np.random.default_rng(0).integers(40, 90, (1, 48, 128), np.uint8), 24, axis=0)
    for index, moment in enumerate(moments):
        moment[8:24, 4 * index : 4 * index + 8] = 220
    woven, later = moments[::2].copy(), slice(order == "tff", None, 2)
    woven[:, later] = moments[1::2, later]
    options = {"crf": "1", "x264-params": f"{order}=1:keyint=4"}
    graph = av.filter.Graph()
    source = graph.add_buffer(width=128, height=48, format="gray", time_base=Fraction(1, 25))
    graph.link_nodes(source, graph.add("setfield", order), graph.add("buffersink"))
    flagged = [graph.push(av.VideoFrame.from_ndarray(image, "gray")) or graph.pull() for image in woven]
    path = write_video(tmp_path / "a.mts", flagged, options=options, format="mpegts")
    recording = open_recording(path)
    found = images(recording)[..., 1].astype(int)
    assert np.array_equal(found[1:-1, 9:23] > 150, moments[2:-2:2, 9:23] > 150)
    assert np.abs(found - moments[::2])[1:-1, 28:].mean() < 2
    assert times(recording) == STEADY[:12]
    assert_seeks_exactly(recording)


def test_camcorder_fields_in_packets_of_their_own_are_one_frame(tmp_path):
    lumas = film(12, 64, 64)[..., 1]
    with av.open(tmp_path / "00000.MTS", "w", format="mpegts") as container:
        stream = container.add_mux_stream("h264", rate=25, width=64, height=64)
        for field, (data, is_key) in enumerate(encode_fields(lumas, keyframe_gap=4)):
            packet = av.Packet(data)
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, 50), is_key
            packet.pts = packet.dts = field
            container.mux(packet)
    recording = open_recording(tmp_path / "00000.MTS")
    assert (recording.count, recording.frame_rate, times(recording)) == (12, 25, STEADY[:12])
    assert_like(images(recording)[..., 1], (lumas - 16.0) * 255 / 219)
    assert_seeks_exactly(recording)
    assert recording.notes == []


@pytest.mark.parametrize(("name", "degrees"), [("a.mp4", 0), ("a.ts", 0), ("a.mp4", 90)])
def test_pixels_that_are_not_square_keep_their_grid(tmp_path, name, degrees):
    def turn(container, stream):
        stream.set_display_rotation(degrees)

    tags = {"sample_aspect_ratio": Fraction(4, 3)}
    recording = open_recording(write_video(tmp_path / name, FILM, tags=tags, prepare=turn, **H264))
    assert_like(images(recording), np.rot90(FILM, degrees // 90, axes=(1, 2)))
    assert recording.metadata().pixel_aspect == (Fraction(3, 4) if degrees else Fraction(4, 3))


def planar_yuv(rgb, red, blue, full_range=False, bits=8):
    """By the standards' equations, from R'G'B' in 0..1."""
    luma = rgb @ [red, 1 - red - blue, blue]
    chroma = [(rgb[..., 2] - luma) / (2 - 2 * blue), (rgb[..., 0] - luma) / (2 - 2 * red)]
    planes = [luma * 255 if full_range else 16 + luma * 219]
    planes += [128 + plane[::2, ::2] * (255 if full_range else 224) for plane in chroma]
    values = np.concatenate([plane.ravel() for plane in planes]).reshape(-1, rgb.shape[1]) * 2 ** (bits - 8)
    kind = (np.uint8, "yuv420p") if bits == 8 else (np.uint16, "yuv420p10le")
    return av.VideoFrame.from_ndarray(values.round().astype(kind[0]), kind[1])


PATCHES = np.array(
    [[[0, 0, 0], [255, 255, 255], [200, 30, 40], [30, 190, 60], [40, 50, 210], [128, 128, 128]]]
)
BARS = PATCHES.repeat(16, axis=0).repeat(16, axis=1) / 255
BT601, BT709, BT2020 = (6, 0.299, 0.114), (1, 0.2126, 0.0722), (9, 0.2627, 0.0593)


def patches_of(path):
    return images(path)[0, 8, 8::16].astype(float)


@pytest.mark.parametrize("bits", [8, 10])
@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize("matrix", [BT601, BT709, BT2020, (2, *BT601[1:])])
def test_range_and_matrix(tmp_path, matrix, full_range, bits):
    frame = planar_yuv(BARS, *matrix[1:], full_range, bits)
    tags = {"colorspace": matrix[0], "color_range": 1 + full_range}
    path = write_video(tmp_path / "a.mp4", [frame], pix_fmt=frame.format.name, options={"qp": "0"}, tags=tags)
    assert open_recording(path).dtype == (np.uint8 if bits == 8 else np.uint16)
    assert np.abs(patches_of(path) / (1 if bits == 8 else 257) - PATCHES[0]).max() <= 3


@pytest.mark.parametrize(
    "tags", [{"colorspace": 3}, {"color_trc": 3, "color_primaries": 3}, {"color_trc": 9}]
)
def test_meaningless_colour_tags_are_ignored(tmp_path, tags):
    assert_like(images(write_video(tmp_path / "a.mp4", FILM, tags=tags, **H264)), FILM)


def test_ten_bits_keep_their_fine_steps(tmp_path):
    ramp = np.broadcast_to(np.linspace(0.4, 0.45, 64)[:, None], (16, 64, 3))
    frame = planar_yuv(ramp, *BT709[1:], bits=10)
    path = write_video(tmp_path / "a.mkv", [frame], "ffv1", pix_fmt="yuv420p10le")
    assert len(np.unique(images(path)[..., 1])) > 40


@pytest.mark.parametrize(("pix_fmt", "scale"), [("gray", np.uint8(1)), ("gray16le", np.uint16(3))])
def test_grey_video_is_exact_and_safe_to_draw_on(tmp_path, pix_fmt, scale):
    grey = FILM[..., 0] * scale
    for frame in open_recording(write_video(tmp_path / "a.mkv", grey, "ffv1", pix_fmt=pix_fmt)).frames():
        assert frame.image.dtype == grey.dtype
        assert np.array_equal(frame.image, grey[frame.index])
        frame.image[:] = 0


def test_avi_with_a_grey_palette(tmp_path):
    palette = np.repeat(np.arange(255, -1, -1, dtype=np.uint8)[:, None], 4, axis=1)
    palette[:, 0] = 255
    frames = [av.VideoFrame.from_ndarray((255 - frame[..., 0], palette), "pal8") for frame in FILM]
    recording = open_recording(write_video(tmp_path / "a.avi", frames, "rawvideo", pix_fmt="pal8"))
    assert np.array_equal(images(recording), FILM[..., 0])
    assert_seeks_exactly(recording)


def pq_signal(nits):
    power = (nits / 10_000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


def hlg_signal(nits):
    scene = nits / 1000 * np.maximum(nits / 1000 @ [0.2627, 0.678, 0.0593], 1e-9)[..., None] ** (-0.2 / 1.2)
    return np.where(
        scene <= 1 / 12, np.sqrt(3 * scene), 0.17883277 * np.log(np.abs(12 * scene - 0.28466892)) + 0.55991073
    )


@pytest.mark.parametrize(("curve", "signal"), [(16, pq_signal), (18, hlg_signal)])
def test_hdr_looks_like_its_ordinary_twin(tmp_path, curve, signal):
    to_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    nits = 203 * BARS**2.4 @ to_2020.T
    nits[:, :16] = 900
    frame = planar_yuv(signal(nits), *BT2020[1:], bits=10)
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": curve, "color_range": 1}
    path = write_video(tmp_path / "a.mp4", [frame], pix_fmt="yuv420p10le", options={"qp": "0"}, tags=tags)
    highlight, white, *ordinary = patches_of(path) / 257
    assert np.abs(np.square(ordinary) - np.square(PATCHES[0, 2:])).max() < 0.03 * 255**2
    assert 225 < white.min() < highlight.min() - 10 < 245


def test_sound_and_cover_art_are_passed_over(tmp_path):
    cover = io.BytesIO()
    Image.new("RGB", (320, 320), "red").save(cover, "JPEG")

    def add_tracks(container, stream):
        art = container.add_stream("mjpeg")
        art.cctx.width, art.cctx.height, art.cctx.pix_fmt = 320, 320, "yuvj420p"
        art.disposition = av.stream.Disposition.attached_pic
        sound = container.add_stream("aac", rate=8000, layout="mono")
        picture = av.Packet(cover.getvalue())
        picture.stream, picture.pts, picture.time_base = art, 0, Fraction(1, 25)
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 24_000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux([picture, *sound.encode(silence), *sound.encode()])

    path = write_video(tmp_path / "a.mp4", FILM, prepare=add_tracks, **H264)
    with av.open(path) as container:
        assert len(container.streams.video) == 2
    recording = open_recording(path)
    assert_like(images(recording), FILM)
    assert (times(recording), recording.notes) == (STEADY, [])


def test_sound_alone_is_refused(tmp_path):
    with av.open(tmp_path / "a.mp4", "w") as container:
        sound = container.add_stream("aac", rate=8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        container.mux([*sound.encode(silence), *sound.encode()])
    with pytest.raises(CleanplateError, match=r"a\.mp4 has no video track"):
        open_recording(tmp_path / "a.mp4")


def test_parts_of_one_recording(tmp_path):
    parts = {"GH2.MP4": FILM[:11], "GH9.MP4": FILM[11:19], "GH10.MP4": FILM[19:]}
    recording = open_recording(
        sorted(write_video(tmp_path / name, part, **H264) for name, part in parts.items())
    )
    assert_like(images(recording), FILM)
    assert times(recording) == pytest.approx(STEADY)
    assert_like(images(recording, start=9, end="1.0s", every=3), FILM[9:25:3])
    assert_like(np.stack([sample.frame.image for sample in recording.sample(10)]), FILM[1::3])
    assert_seeks_exactly(recording)


def test_parts_of_different_sizes_are_refused(tmp_path):
    paths = [write_video(tmp_path / "a.mp4", FILM), write_video(tmp_path / "b.mp4", FILM[:, :32])]
    with pytest.raises(CleanplateError, match=r"b\.mp4 is 64×32 .*a\.mp4 is 64×48"):
        open_recording(paths)


def test_a_change_of_size_midway_is_scaled_and_noted(tmp_path):
    first = write_video(tmp_path / "a.ts", FILM[:10], **H264).read_bytes()
    larger = FILM[10:].repeat(2, axis=1).repeat(2, axis=2)
    second = write_video(tmp_path / "a.ts", larger, stamps=range(10, 30), **H264).read_bytes()
    (tmp_path / "a.ts").write_bytes(first + second)
    recording = open_recording(tmp_path / "a.ts")
    assert_like(images(recording), FILM)
    assert "changes size" in recording.notes[-1]


@pytest.mark.parametrize("name", ["h264.mp4", "open-groups.mp4", "h264.avi", "h264.MTS"])
def test_workers_that_split_a_video_get_the_frames_of_one_read(tmp_path, name):
    whole = open_recording(write_video(tmp_path / name, FILM, **FORMS[name]), start=1, every=2)
    shares = [open_recording(whole, start=start, end=start + 7) for start in range(0, 30, 7)]
    split = [frame for share in shares for frame in pickle.loads(pickle.dumps(share)).frames()]
    for found, expected in zip(split, whole.frames(), strict=True):
        assert (found.index, found.name, found.time) == (expected.index, expected.name, expected.time)
        assert np.array_equal(found.image, expected.image)


@pytest.mark.parametrize(
    "name",
    ["Café [1] (a b).MP4", "12:30:00.mp4", "concat:a|b.mp4", "f%03d.mp4", "a?b#c.mp4", "-.mp4", "clip"],
)
def test_a_path_is_only_a_path(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "plain.mp4", FILM, **H264).rename(name)
    assert_like(images(name), FILM)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.mp4", "ffconcat version 1.0\nfile other.ts\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nother.ts\n#EXT-X-ENDLIST\n"),
        ("notes.txt", "FFmpeg can render text as a film.\n" * 200),
    ],
)
def test_a_playlist_does_not_lead_to_other_files(tmp_path, name, text):
    write_video(tmp_path / "other.ts", FILM, **H264)
    (tmp_path / name).write_text(text)
    with pytest.raises(CleanplateError, match=f"{name} is not a video"):
        open_recording(tmp_path / name)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_rather_than_waited_on(tmp_path):
    os.mkfifo(tmp_path / "a.mp4")
    with pytest.raises(CleanplateError, match="not an ordinary file"):
        open_recording(tmp_path / "a.mp4")


def test_a_huge_frame_is_refused_by_its_header(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 Ip C420\nFRAME\n" + bytes(1000))
    with pytest.raises(CleanplateError, match=r"a\.y4m is too large at 16000×16000"):
        open_recording(tmp_path / "a.y4m")


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_tags_that_are_not_utf8(tmp_path, name):
    def tag(container, stream):
        container.metadata["title"] = stream.metadata["title"] = stream.metadata["handler_name"] = "Caf@ M@"

    path = write_video(tmp_path / name, FILM, prepare=tag, **H264)
    assert b"Caf@ M@" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Caf@ M@", "Café Mü".encode("latin-1")))
    assert_like(images(path), FILM)
