"""Microscopes' and scientific cameras' files keep their axes, times and depth."""

import json
import struct

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from media.clips import film, images, times, write_video
from PIL import Image

from cleanplate import CleanplateError, open_recording

GREY = np.ascontiguousarray(film(6)[..., 0])
DEEP = GREY * np.uint16(13) + np.uint16(200)


def write_pages(path, frames, **per_page):
    with tifffile.TiffWriter(path) as stack:
        for number, frame in enumerate(frames):
            stack.write(frame, metadata=None, **{name: value(number) for name, value in per_page.items()})
    return path


@pytest.mark.parametrize(
    ("options", "step"),
    [
        ({"imagej": True, "metadata": {"axes": "TYX", "finterval": 0.5}}, 0.5),
        ({"imagej": True, "metadata": {"axes": "ZYX", "finterval": 2, "tunit": "min"}}, 120),
        ({"imagej": True, "metadata": {"axes": "TYX", "finterval": 40, "tunit": "msec", "fps": 7}}, 0.04),
        ({"imagej": True, "metadata": {"axes": "TYX", "finterval": 3, "tunit": "Hours"}}, 10_800),
        ({"ome": True, "metadata": {"axes": "TYX", "TimeIncrement": 0.25}}, 0.25),
        ({"ome": True, "metadata": {"axes": "TYX", "TimeIncrement": 50, "TimeIncrementUnit": "µs"}}, 5e-5),
        ({"ome": True, "metadata": {"axes": "TYX", "TimeIncrement": 2, "Plane": {"DeltaT": [0] * 6}}}, 2),
    ],
)
def test_a_stack_s_interval(tmp_path, options, step):
    tifffile.imwrite(tmp_path / "a.tif", GREY, **options)
    recording = open_recording(tmp_path / "a.tif")
    assert times(recording) == pytest.approx(step * np.arange(6))
    assert (float(recording.frame_rate), recording.notes) == (pytest.approx(1 / step), [])
    tifffile.imwrite(tmp_path / "b.tif", GREY, **options)
    assert times(tmp_path) == pytest.approx(step * np.arange(12))


@pytest.mark.parametrize(
    ("metadata", "last", "note"),
    [({"fps": 10}, 0.5, "playback rate"), ({"finterval": 2, "tunit": "beats"}, None, "'beats'")],
)
def test_a_doubtful_interval_is_noted(tmp_path, metadata, last, note):
    tifffile.imwrite(tmp_path / "a.tif", GREY, imagej=True, metadata={"axes": "TYX"} | metadata)
    assert times(tmp_path)[-1] == last
    assert note in open_recording(tmp_path).notes[0]


def test_measured_times_count_before_the_planned_interval(tmp_path):
    planes = {"DeltaT": [100, 150, 260, 300, 450, 500], "DeltaTUnit": ["ms"] * 6}
    tifffile.imwrite(
        tmp_path / "a.ome.tif", GREY, metadata={"axes": "TYX", "TimeIncrement": 9, "Plane": planes}
    )
    assert times(tmp_path) == [0, 0.05, 0.16, 0.2, 0.35, 0.4]


METAMORPH = '<MetaData><prop id="acquisition-time-local" type="time" value="20240816 09:49:{}"/></MetaData>'
CAMERAS = {
    "Hamamatsu": {"description": lambda k: f"Time_From_Start = 00:01:{k * 0.25:07.4f}\r\nTime_From_Last = 0"},
    "MetaMorph": {"description": lambda k: METAMORPH.format(f"{10 + k // 4}.{k % 4 * 250}")},
    "Andor": {"extratags": lambda k: [(4864, "I", 1, 1), (4878, "f", 1, 0.25)]},
    "EPICS": {
        "software": lambda k: "EPICS areaDetector",
        "extratags": lambda k: [(65000, "d", 1, 9e8 + k / 4)],
    },
    "Micro-Manager": {"extratags": lambda k: [(51123, "s", 0, json.dumps({"ElapsedTime-ms": 80 + 250 * k}))]},
    "ScanImage": {
        "software": lambda k: "SI.a = 1",
        "description": lambda k: f"frameTimestamps_sec = {k / 4}\n",
    },
}


@pytest.mark.parametrize("camera", CAMERAS)
def test_times_on_each_page(tmp_path, camera):
    assert times(write_pages(tmp_path / "a.tif", GREY, **CAMERAS[camera])) == [0, 0.25, 0.5, 0.75, 1, 1.25]


@given(st.permutations("TZC"), st.sampled_from([{"ome": True}, {}]), st.integers(0, 1), st.integers(0, 2))
def test_one_channel_and_slice_are_chosen_in_any_order_of_axes(tmp_path_factory, axes, kind, channel, depth):
    path = tmp_path_factory.mktemp("axes") / "a.tif"
    data = np.random.default_rng(0).integers(0, 255, (5, 3, 2, 8, 9), np.uint8)
    order = [*map("TZC".index, axes), 3, 4]
    tifffile.imwrite(
        path, data.transpose(order), photometric="minisblack", metadata={"axes": "".join(axes) + "YX"}, **kind
    )
    assert np.array_equal(images(path, channel=channel, slice=depth), data[:, depth, channel])
    with pytest.raises(CleanplateError, match=r"holds 3 slices.*--slice \(0 to 2\)"):
        open_recording(path, channel=channel)


@pytest.mark.parametrize("truncate", [False, True])
def test_imagej_hyperstacks(tmp_path, truncate):
    both, metadata = np.stack([GREY, 255 - GREY], axis=1), {"axes": "TCYX", "finterval": 2}
    tifffile.imwrite(tmp_path / "a.tif", both, imagej=True, truncate=truncate, metadata=metadata)
    assert np.array_equal(images(tmp_path, channel=1), 255 - GREY)
    assert times(tmp_path, channel=1) == [0, 2, 4, 6, 8, 10]
    with pytest.raises(CleanplateError, match="no channel 2: its channels are 0 or 1"):
        open_recording(tmp_path, channel=2)


def test_stage_positions_in_one_file(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as wells:
        for frames in (GREY, GREY[:5, :20] // 2):
            wells.write(frames, metadata={"axes": "TYX"})
    with pytest.raises(CleanplateError, match=r"a\.ome\.tif holds 2 stage positions.*--position \(0 or 1\)"):
        open_recording(tmp_path / "a.ome.tif")
    assert np.array_equal(images(tmp_path, position=1), GREY[:5, :20] // 2)


@pytest.mark.parametrize("companion", [False, True])
def test_an_ome_set_with_a_file_for_each_picture(tmp_path, companion):
    names = {(t, c): f"t{t}_c{c}.ome.tif" for t in range(6) for c in range(2)}
    blocks = "".join(
        f'<TiffData FirstT="{t}" FirstC="{c}" IFD="0"><UUID FileName="{name}">urn:{name}</UUID></TiffData>'
        for (t, c), name in names.items()
    )
    sizes = 'DimensionOrder="XYZCT" SizeC="2" SizeT="6" TimeIncrement="3"'
    image = f"<Image><Pixels {sizes}>{blocks}</Pixels></Image>"
    root = '<?xml version="1.0"?><OME xmlns="urn:ome" UUID="urn:{}">{}</OME>'
    (tmp_path / "set.companion.ome").write_text(root.format("set", image))
    for (t, c), name in names.items():
        body = '<BinaryOnly MetadataFile="set.companion.ome" UUID="urn:set"/>' if companion else image
        tifffile.imwrite(tmp_path / name, GREY[t] + c, description=root.format(name, body), metadata=None)
    with pytest.raises(CleanplateError, match="holds 2 channels"):
        open_recording(tmp_path)
    recording = open_recording(tmp_path, channel=1)
    assert np.array_equal(images(recording), GREY + 1)
    assert (times(recording)[-1], recording.names()[-1]) == (15, "t5_c1.ome")


@pytest.mark.parametrize(
    ("per_page", "choice"),
    [
        ({"extratags": lambda k: [(51123, "s", 0, json.dumps({"PositionIndex": k % 2}))]}, "position"),
        (
            {"extratags": lambda k: [(51123, "s", 0, json.dumps({"Axes": {"channel": "BA"[k % 2]}}))]},
            "channel",
        ),
        (
            {"software": lambda k: "SI.hChannels.channelSave = [1;4]\nSI.hStackManager.enable = false"},
            "channel",
        ),
        (
            {
                "software": lambda k: (
                    "SI.hStackManager.enable = true\nSI.hStackManager.numFramesPerVolumeWithFlyback = 2"
                )
            },
            "slice",
        ),
    ],
)
def test_interleaved_pages(tmp_path, per_page, choice):
    path = write_pages(tmp_path / "a.tif", GREY, **per_page)
    with pytest.raises(CleanplateError, match=f"--{choice}"):
        open_recording(path)
    assert np.array_equal(images(path, **{choice: 1}), GREY[1::2])


def test_a_stack_with_no_time_axis(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GREY[:2], imagej=True, metadata={"axes": "CYX"})
    with pytest.raises(CleanplateError, match="holds 2 channels"):
        open_recording(tmp_path)
    for options in ({"imagej": True}, {"ome": True, "metadata": {"axes": "ZYX"}}):
        tifffile.imwrite(tmp_path / "a.tif", GREY, **options)
        assert np.array_equal(images(tmp_path), GREY)
        assert "were taken for moments" in open_recording(tmp_path).notes[0]


def test_other_sources_have_nothing_to_choose(tmp_path):
    for source in (GREY, write_video(tmp_path / "a.mp4", GREY)):
        assert open_recording(source, channel=0).count == 6
        with pytest.raises(CleanplateError, match="has no channel 1"):
            open_recording(source, channel=1)


def write_ser(path, frames, colour=0, flag=0, ticks=(), count=None):
    height, width = frames.shape[1:3]
    fields = 0, colour, flag, width, height, 8 * frames.itemsize, len(frames) if count is None else count
    trailer = (638 * 10**15 + np.array(ticks, "<i8")).tobytes()
    path.write_bytes(b"LUCAM-RECORDER" + struct.pack("<7i136x", *fields) + frames.tobytes() + trailer)
    return path


@pytest.mark.parametrize("flag", [0, 1])
@pytest.mark.parametrize("order", "<>")
def test_ser_in_either_byte_order_whatever_its_header_says(tmp_path, flag, order):
    path = write_ser(
        tmp_path / "a.ser", DEEP.astype(f"{order}u2"), flag=flag, ticks=[0, 1e5, 2e5, 5e5, 6e5, 7e5]
    )
    np.testing.assert_array_equal(images(path), DEEP, strict=True)
    assert (times(path), open_recording(path).notes) == ([0, 0.01, 0.02, 0.05, 0.06, 0.07], [])


@pytest.mark.parametrize("ticks", [[0, 0, 2, 2, 4, 4], [0, 1, 2, -900, 4, 5], [0, 1, 900, 3, 4, 5]])
def test_a_ser_s_clock_that_is_coarse_or_jumps(tmp_path, ticks):
    path = write_ser(tmp_path / "a.ser", GREY, ticks=np.multiply(ticks, 100_000))
    assert times(path) == pytest.approx(np.arange(6) / 100) and "clock" in open_recording(path).notes[0]


@pytest.mark.parametrize("seed", range(4))
def test_noise_in_a_ser_is_not_taken_for_the_other_byte_order(tmp_path, seed):
    noise = np.random.default_rng(seed).integers(0, 2**16, DEEP.shape, np.uint16)
    assert np.array_equal(images(write_ser(tmp_path / "a.ser", noise)), noise)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(("colour", "tile"), [(8, "0112"), (9, "1021"), (10, "1201"), (11, "2110")])
def test_a_mosaic_keeps_its_colours_and_depth(tmp_path, colour, tile, dtype):
    rgb = np.array([201, 103, 57], dtype) * (1 if dtype == np.uint8 else 7)
    mosaic = np.tile(rgb[list(map(int, tile))].reshape(2, 2), (2, 8, 9))[:, :15, :17]
    found = images(write_ser(tmp_path / "a.ser", mosaic, colour))
    np.testing.assert_array_equal(found, np.broadcast_to(rgb, (2, 15, 17, 3)), strict=True)


def test_ser_in_colour_in_parts_and_cut_off(tmp_path):
    parts = [
        write_ser(tmp_path / f"{k}.ser", film(6)[3 * k :][:3, ..., ::-1], 101, count=9 * k) for k in (0, 1)
    ]
    assert np.array_equal(images(parts), film(6))
    cut_off, untimed = open_recording(parts).notes
    assert "3 of its 9 frames" in cut_off and "assume 25 frames a second" in untimed


def write_cine(path, mosaics, rate, moments):
    """Phantom's format: a header, a bitmap header, the setup, tagged blocks, a table of frames, frames."""
    count, height, width = mosaics.shape
    setup = bytearray(0x163C + 4096)
    struct.pack_into("<2sH", setup, 140, b"ST", len(setup))
    struct.pack_into("<III", setup, 760, 1, 0, rate)
    struct.pack_into("<I", setup, 808, 4)
    ticks = np.rint((1000 + np.array(moments)) * 2**32).astype("<u8").tobytes()
    blocks = struct.pack("<IH2x4x", 12, 1003) + struct.pack("<IH2x", 8 + len(ticks), 1002) + ticks
    table = 84 + len(setup) + len(blocks)
    head = struct.pack("<2sHHH12x4I8x", b"CI", 44, 2, 1, count, 44, 84, table)
    head += struct.pack("<IiiHHI20x", 40, width, height, 1, 16, 0)
    frames = [struct.pack("<II", 8, frame.nbytes) + frame.tobytes() for frame in mosaics]
    offsets = table + 8 * count + len(frames[0]) * np.arange(count, dtype="<u8")
    path.write_bytes(head + setup + blocks + offsets.tobytes() + b"".join(frames))
    return path


def test_cine_that_kept_every_tenth_frame(tmp_path):
    ramp = np.tile(np.linspace(200, 1200, 256).astype("<u2"), (4, 16, 1))
    recording = open_recording(write_cine(tmp_path / "a.cine", ramp, 1000, np.arange(4) / 100))
    assert (times(recording), recording.notes) == (pytest.approx([0, 0.01, 0.02, 0.03]), [])
    assert np.abs(images(recording)[..., 2:-2, 1] - ramp[..., 2:-2].astype(int)).max() <= 4


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.png", {}),
        ("a.apng", {}),
        ("a.webp", {"lossless": True}),
        ("a.gif", {}),
        ("a.avif", {"quality": 100}),
    ],
)
def test_animations_are_recordings_with_their_own_delays(tmp_path, name, options):
    first, *rest = (Image.fromarray(frame).convert("RGB") for frame in GREY)
    first.save(
        tmp_path / name, save_all=True, append_images=rest, duration=[10, 10, 30, 10, 10, 10], **options
    )
    recording = open_recording(tmp_path)
    assert np.abs(images(recording)[..., 1] - GREY.astype(int)).max() <= 2
    assert np.array_equal(recording.frame(4).image, images(recording)[4])
    assert (times(recording), recording.notes) == (pytest.approx([0, 0.01, 0.02, 0.05, 0.06, 0.07]), [])


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.gif"])
def test_an_animation_without_delays_says_what_was_assumed(tmp_path, name):
    first, *rest = map(Image.fromarray, GREY)
    first.save(tmp_path / name, save_all=True, append_images=rest, duration=0)
    recording = open_recording(tmp_path / name)
    assert times(recording) == pytest.approx(np.arange(6) / 10)
    assert "assume 10 frames a second" in recording.notes[0]


def test_tifffile_s_series_are_positions_if_their_names_differ(tmp_path):
    for file, names in (("wells.tif", "AB"), ("chunks.tif", "AA")):
        with tifffile.TiffWriter(tmp_path / file) as tiff:
            for number, name in enumerate(names):
                tiff.write(DEEP + number, metadata={"axes": "TYX", "Name": name, "finterval": 2})
    with pytest.raises(CleanplateError, match="--position"):
        open_recording(tmp_path / "wells.tif")
    second = open_recording(tmp_path / "wells.tif", position=1)
    assert np.array_equal(images(second), DEEP + 1) and times(second) == [0, 2, 4, 6, 8, 10]
    joined = open_recording(tmp_path / "chunks.tif")
    assert joined.count == 12 and "joined" in joined.notes[0]


def test_stacks_whose_clocks_start_again_get_a_note(tmp_path):
    for name in ("a.ome.tif", "b.ome.tif"):
        metadata = {"axes": "TYX", "TimeIncrement": 1, "Plane": {"DeltaT": list(range(6))}}
        tifffile.imwrite(tmp_path / name, GREY, metadata=metadata)
    assert "start again" in open_recording(tmp_path).notes[0]


def test_an_animated_png_that_is_cut_off_says_so(tmp_path):
    first, *rest = map(Image.fromarray, GREY)
    first.save(path := tmp_path / "a.png", save_all=True, append_images=rest, duration=50)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert "cut off" in open_recording(path).notes[0]
