"""Masks, archives and what else a PACS exports beside radiographs."""

import shutil

import h5py
import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from sets import SIZE, labelled, write, write_dicom
from stores import ingest, refusal
from support import consilium


def masks_of(store):
    """By the mask's id: its image's id, and its pixels."""
    ids, found = list(store.samples), {}
    with h5py.File(store.folder / "index.h5") as index:
        masks = index["masks"]
        for name, row, shard, offset in zip(
            masks["id"].asstr(), masks["row"], masks["shard"], masks["offset"], strict=True
        ):
            with h5py.File(store.folder / f"shard-{shard:05}.h5") as file:
                found[name] = ids[row], file["pixels"][offset : offset + np.prod(SIZE)].reshape(SIZE)
    return found


@pytest.mark.parametrize(
    ("image", "masks"),
    [
        ("{c}/images/{n}.jpg", ["{c}/lung masks/{n}.png", "{c}/infection masks/{n}.png"]),
        ("images/{c}/{n}.png", ["masks/{c}/{n}.png"]),
        ("{c}/x{n}.png", ["{c}/x{n}_seg.png", "{c}/x{n}-GT.tif", "{c}/mask_x{n}.png", "{c}/x{n}_mask_2.png"]),
        ("{c}/{n}.png", ["{c}/{n}_left_lung_mask.png", "{c}/Ground Truth/{n}.png"]),
        ("{c}/cxrimage_{n}.png", ["{c}/cxrmask_{n}.png"]),
        ("CXR_png/{c}{n}.png", ["ManualMask/leftMask/{c}{n}.png", "ManualMask/rightMask/{c}{n}.png"]),
        ("Lung Segmentation/CXR_png/{c}{n}.png", ["Lung Segmentation/labels/{c}{n}.png"]),
        ("Xray Masks and Labels/org/{c}{n}.png", ["Xray Masks and Labels/masks/{c}{n}_mask.png"]),
    ],
)
def test_masks_are_kept_with_their_images(tmp_path, image, masks):
    owners = {mask.format(c=c, n=n): image.format(c=c, n=n) for mask in masks for c in "ab" for n in (1, 2)}
    store = ingest(tmp_path / "store", write(tmp_path / "set", *owners, *owners.values()), "--label", "x")
    assert set(store.samples) == set(owners.values())
    assert {name: owner for name, (owner, _) in masks_of(store).items()} == owners


def test_words_that_only_may_mean_masks_lose_no_image(tmp_path):
    names = ["labels/a/1.png", "labels/b/1.png", "a/7_gt.png", "a/2msk4.png", "b/7.png"]
    assert set(ingest(tmp_path / "store", write(tmp_path / "set", *names), "--label", "x").samples) == set(
        names
    )


def test_a_mask_takes_its_images_size_and_survives_a_merge(tmp_path):
    folder = write(tmp_path / "set", "a/1.png", "b/2.png", "b/3.png", "a/masks/2.png")
    shape = np.zeros(SIZE, np.uint8)
    shape[4:20, 9:12] = 1
    Image.fromarray(shape.repeat(4, 0).repeat(2, 1)).save(folder / "a/masks/1.png")
    Image.fromarray(0 * shape).save(folder / "b/2_mask.png")
    (folder / "b/3_mask.png").write_bytes(b"")
    store = ingest(tmp_path / "store", folder)
    assert store.left_out() == {
        "a mask that cannot be read": ["b/3_mask.png"],
        "a mask without an image": ["a/masks/2.png"],
    }
    masks = masks_of(ingest(tmp_path / "merged", write(tmp_path / "other", "a/1.png"), store.folder))
    assert masks["set/a/masks/1.png"][0] == "set/a/1.png"
    np.testing.assert_array_equal(masks["set/a/masks/1.png"][1], 255 * shape)
    assert not masks["set/b/2_mask.png"][1].any()


def test_only_the_radiographs_of_a_pacs_export_are_read(tmp_path):
    disc = write(tmp_path / "set/a/cd", "IHE_PDI/1.jpg", "viewer/logo.png")
    visit = {"StudyInstanceUID": "1.2.3", "PatientID": "7"}
    write_dicom(disc / "D/chest", Modality="CR", **visit)
    write_dicom(disc / "D/film", uid.SecondaryCaptureImageStorage, Modality="OT", StudyInstanceUID="1.2.4")
    write_dicom(disc / "D/form", uid.SecondaryCaptureImageStorage, Modality="OT", **visit)
    write_dicom(disc / "D/slice", uid.CTImageStorage)
    write_dicom(disc / "D/echo", uid.UltrasoundMultiFrameImageStorage, Modality="US", NumberOfFrames=9)
    kinds = (
        uid.BasicTextSRStorage,
        uid.GrayscaleSoftcopyPresentationStateStorage,
        uid.EncapsulatedPDFStorage,
        "1.3.12.2.9",
    )
    for number, kind in enumerate(kinds):
        write_dicom(disc / f"D/{number}.dcm", kind, Rows=None, **visit)
    write_dicom(disc / "DICOMDIR", uid.MediaStorageDirectoryStorage, Rows=None)
    store = ingest(tmp_path / "store", tmp_path / "set")
    assert list(store.samples) == ["a/cd/D/chest", "a/cd/D/film"]
    assert {reason: len(items) for reason, items in store.left_out().items()} == {
        "a DICOM report, directory or other file without an image": 5,
        "a preview or icon on a DICOM disc": 2,
        "a screenshot or form beside a radiograph": 1,
        "another modality": 2,
    }


def test_a_radiograph_without_its_pixels_is_still_an_error(tmp_path):
    write_dicom(write(tmp_path / "set", "a/1.png") / "a/cut.dcm", Rows=None)
    assert "cut.dcm" in refusal(tmp_path / "store", tmp_path / "set")


def test_age_sex_and_view_come_from_dicom_where_no_table_gives_them(tmp_path):
    write_dicom(tmp_path / "set/a/1.dcm", PatientAge="061Y", PatientSex="F", ViewPosition="PA")
    write_dicom(tmp_path / "set/a/2.dcm", PatientAge="018M", PatientSex="M", ViewPosition="AP")
    write_dicom(
        tmp_path / "set/a/3.dcm", PatientBirthDate="19800702", StudyDate="20200701", ViewPosition="PA"
    )
    store = ingest(tmp_path / "store", tmp_path / "set", "--keep", "sex,age")
    assert list(store.field("columns").values()) == [["F", "61"], ["M", "1.5"], ["", "39"]]
    store = labelled(
        tmp_path, [], "file,label,age\n1,x,\n2,x,5\n3,x,40\n", "--keep", "age,sex", "--where", "view=PA"
    )
    assert list(store.field("columns").values()) == [["61", "F"], ["40", ""]]
    assert "--labels" in refusal(tmp_path / "none", tmp_path / "set", "--keep", "ward")


def test_an_archive_is_to_be_unpacked(tmp_path):
    folder = write(tmp_path / "set", "a/1.png")
    archive = shutil.make_archive(tmp_path / "download/images_01", "gztar", folder)
    for source in (archive, tmp_path / "download"):
        assert "unpack" in refusal(tmp_path / "store", source)
        assert (
            "unpack" in consilium("run", "quick", "--data", source, "-o", tmp_path / "run", status=2).stderr
        )
    shutil.make_archive(folder / "b", "zip", folder / "a")
    assert "unpack" in ingest(tmp_path / "store", folder).output
