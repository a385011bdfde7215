"""What each release wrote opens whole in this program. release.py made the archives."""

import json
import tarfile
from collections import Counter

import h5py
import numpy as np
import pytest
import release
from jobs import events
from lab import metrics, stamps
from PIL import Image
from support import consilium, read_rows, zero_second_half


def unpack(name, folder):
    with tarfile.open(release.ARCHIVES / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module", params=["0.1.0", "98257b9"])
def old(request, tmp_path_factory):
    return unpack(request.param, tmp_path_factory.mktemp("released"))


def assert_same_rows(rows, recorded):
    """Later programs may add columns."""
    assert len(rows) == len(recorded) > 0
    for row, then in zip(rows, recorded, strict=True):
        for column, value in then.items():
            if column.startswith("p_"):
                assert float(row[column]) == pytest.approx(float(value), abs=1e-4), then
            else:
                assert row[column] == value, then


def assert_holds(found, recorded, where="."):
    """Later programs may add keys, give the micro areas intervals, and word their notes anew."""
    if isinstance(recorded, dict):
        for key in recorded.keys() - {"notes", "warnings"}:
            assert_holds(found[key], recorded[key], f"{where}/{key}")
    elif isinstance(recorded, list):
        for one, then in zip(found, recorded, strict=True):
            assert_holds(one, then, where)
    elif recorded is not None or not where.endswith(("/interval/micro_auroc", "/interval/micro_aupr")):
        assert found == pytest.approx(recorded, abs=1e-6), where


def test_a_store_has_its_pixels_and_its_audit(old, tmp_path):
    consilium("preview", old / "store", "-o", tmp_path)
    for path in (old / "images").rglob("*.png"):
        stored = Image.open(tmp_path / f"{path.relative_to(old / 'images')}.png")
        np.testing.assert_array_equal(stored, Image.open(path))
    audit = old / "store" / "audit.json"
    recorded = json.loads(audit.read_text())
    audit.unlink()
    consilium("audit", old / "store")
    assert_holds(json.loads(audit.read_text()), recorded)


def test_a_run_has_its_status_and_combines_to_its_metrics(old, tmp_path):
    assert consilium("status", old / "run").stdout.startswith("finished\n")
    consilium("combine", old / "run", "-o", tmp_path)
    assert_holds(metrics(tmp_path), metrics(old / "run"))


@pytest.mark.parametrize(("name", "words"), [("run", ["--model", "vote"]), ("bundle", [])])
def test_a_run_and_a_bundle_predict_as_they_did(old, tmp_path, name, words):
    consilium("predict", old / name, old / "new", "-o", tmp_path / "new.csv", "--calibrated", *words)
    assert_same_rows(read_rows(tmp_path / "new.csv"), read_rows(old / "recorded" / f"{name}.csv"))


def assert_trains_nothing(run, *words):
    before = stamps(run / "fits") | stamps(run / "models")
    tables = {path: read_rows(path) for path in run.glob("*.csv")}
    assert run / "predictions.csv" in tables
    consilium(*words, cwd=run.parent)
    assert stamps(run / "fits") | stamps(run / "models") == before
    for path, recorded in tables.items():
        assert_same_rows(read_rows(path), recorded)


def test_a_finished_run_trains_nothing_again(old):
    assert_trains_nothing(old / "run", "run", "study.toml", "--data", "store", "-o", "run", *release.REPORT)


@pytest.mark.parametrize("old", ["98257b9"], indirect=True)
def test_a_finished_run_on_a_folder_of_images_trains_nothing_again(old):
    assert_trains_nothing(old / "folder-run", *release.FOLDER_RUN)


def test_a_stopped_run_goes_on_from_its_checkpoint(old):
    consilium(*release.long_run(old, "stopped"))
    assert Counter(event["fold"] for event in events(old / "stopped", "epoch")) == {0: 40, 1: 40}
    assert_same_rows(read_rows(old / "stopped" / "predictions.csv"), read_rows(old / "recorded" / "long.csv"))


def test_a_run_knows_copies_of_its_images_by_the_fingerprints_it_has(old, tmp_path):
    trained = {row["id"] for row in read_rows(old / "run" / "splits.csv") if row["split"] == "train"}
    for number, name in enumerate(sorted(trained)):
        Image.open(old / "images" / name).point(lambda grey: grey - 9).save(tmp_path / f"{number}.png")
    consilium("predict", old / "run", tmp_path, "-o", tmp_path / "out" / "copies.csv")
    assert {row["in_training_data"] for row in read_rows(tmp_path / "out" / "copies.csv")} == {"1"}


def test_files_without_a_checksum_show_zeroed_blocks_by_their_content(tmp_path):
    old = unpack("98257b9", tmp_path)
    path = min(old.glob("bundle/models/net@2/*"))
    zero_second_half(path)
    assert f"{path} is damaged" in consilium("predict", old / "bundle", old / "new", status=2).stderr

    patterns = "run/fits/*", "run/models/frozen/*", "run/models/knn/*", "run/models/forest/*"
    paths = [path for pattern in (*patterns, "stopped/*/checkpoints/*") for path in old.glob(pattern)]
    for path in paths:
        zero_second_half(path)
    message = consilium("run", "study.toml", "--data", "store", "-o", "run", "--dry-run", cwd=old).stderr
    message += consilium(*release.long_run(old, "stopped"), "--dry-run").stderr
    assert [path for path in paths if f"{path} is damaged" not in message] == []

    with h5py.File(old / "store" / "index.h5", "r+") as index:
        index["samples/label"][...] = 0
    assert "damaged" in consilium("audit", old / "store", status=2).stderr
