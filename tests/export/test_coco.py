import numpy as np
import pytest
from export.footage import SCENE, frames, results, write_stills
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from scipy import ndimage

import cleanplate
from cleanplate.export.coco import _annotation, compress_runs, run_lengths
from cleanplate.export.polygons import outline
from cleanplate.subtract.result import DetectedObject, Result

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")
MARGIN = st.sampled_from([0, 1, 700])


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9)), MARGIN, MARGIN, MARGIN, MARGIN)
@example(np.ones((3, 4), bool), 0, 0, 0, 0)
def test_run_lengths_are_those_of_pycocotools(pixels, top, bottom, left, right):
    frame = np.pad(pixels, ((top, bottom), (left, right)))
    theirs = coco_mask.encode(np.asfortranarray(frame, np.uint8))["counts"].decode()
    assert compress_runs(run_lengths(pixels, left, top, frame.shape)) == theirs


def test_a_neighbour_inside_the_box_is_left_out():
    corner = np.zeros((6, 6), bool)
    corner[:, 5] = corner[5] = True
    mask = corner.copy()
    mask[:2, :2] = True
    found = DetectedObject(0, 0, 6, 6, 11, 0, 0, 0, 0, 0)
    result = Result(results()[0].frame, mask, (found,), None, None, None)
    assert np.array_equal(coco_mask.decode(_annotation(result, found)["segmentation"]), corner)


def test_pycocotools_reads_the_file(tmp_path):
    stills = write_stills(tmp_path / "in", ".bmp")
    cleanplate.write_masks(stills, tmp_path / "masks", coco=tmp_path / "coco.json", plate=SCENE.plate)
    coco = COCO(tmp_path / "coco.json")
    assert [image["file_name"] for image in coco.imgs.values()] == [
        f"shot{k}.bmp" for k in range(len(frames()))
    ]
    assert len(coco.anns) == sum(len(result.objects) for result in results()) > 0
    for result in results():
        annotations = coco.loadAnns(coco.getAnnIds([result.index]))
        assert (sum(map(coco.annToMask, annotations)) <= result.mask).all()
        assert [it["area"] for it in annotations] == [it.area for it in result.objects]
        for annotation in annotations:
            assert coco_mask.toBbox(annotation["segmentation"]).tolist() == annotation["bbox"]
            assert coco_mask.area(annotation["segmentation"]) == annotation["area"]


@settings(max_examples=100)
@given(st.integers(0, 10_000), st.sampled_from([0.5, 0.7, 0.9]))
def test_a_polygon_covers_exactly_its_object_with_every_hole(seed, density):
    labels, _ = ndimage.label(np.random.default_rng(seed).random((14, 17)) < density, np.ones((3, 3)))
    pixels = labels == 1 + np.bincount(labels.ravel())[1:].argmax()
    (drawn,) = coco_mask.frPyObjects([outline(pixels).ravel().tolist()], *pixels.shape)
    assert np.array_equal(coco_mask.decode(drawn), pixels)


def test_polygons_give_the_masks_of_run_lengths(tmp_path):
    cleanplate.run(frames(), tmp_path, outputs=["coco_polygons"], plate=SCENE.plate)
    options = {"coco": tmp_path / "b.json", "plate": SCENE.plate, "overwrite": True}
    cleanplate.write_masks(frames(), tmp_path / "b.mkv", coco_polygons=True, **options)
    assert (tmp_path / "b.json").read_text() == (tmp_path / "coco.json").read_text()
    cleanplate.write_masks(frames(), tmp_path / "b.mkv", **options)
    polygons, runs = COCO(tmp_path / "coco.json"), COCO(tmp_path / "b.json")
    for ours, theirs in zip(polygons.anns.values(), runs.anns.values(), strict=True):
        assert isinstance(ours["segmentation"], list)
        assert np.array_equal(polygons.annToMask(ours), runs.annToMask(theirs))
