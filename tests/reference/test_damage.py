"""Damaged files are made again or refused by name, and a folder's results belong together."""

import json
import shutil
import signal
from pathlib import Path

import h5py
import jobs
import pytest
from lab import manifest, predictions, stamps
from support import PROGRAM, consilium, write_class_folders, zero_second_half


def flip_a_late_bit(path):
    content = bytearray(path.read_bytes())
    content[-40] ^= 1
    path.write_bytes(content)


def zero_an_early_block(path):
    """Of a shard, that is pixels."""
    with path.open("r+b") as file:
        file.seek(8192)
        file.write(bytes(4096))


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-1])


def stop_after_an_epoch(run, *words):
    before = len(jobs.events(run, "epoch"))
    with jobs.Job(PROGRAM, "run", *words, "-o", run, "-n", 1, "--no-report") as job:
        job.until(lambda: len(jobs.events(run, "epoch")) > before)
        job.process.send_signal(signal.SIGINT)
        job.finish(jobs.STOPPED)


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("fits/*", flip_a_late_bit),
        ("fits/*", cut_short),
        ("models/net@1/*", zero_second_half),
        ("models/frozen/*", flip_a_late_bit),
        ("models/knn/*", zero_second_half),
    ],
)
def test_a_run_makes_a_damaged_file_again(lab, tmp_path, pattern, damage):
    run = lab.copy(tmp_path)
    path = min(run.glob(pattern))
    sound = path.read_bytes()
    damage(path)
    before = stamps(run)
    assert f"{path} is damaged" in lab.run(run, "--dry-run").stderr
    assert stamps(run) == before
    assert f"{path} is damaged" in lab.run(run, "-n", 1).stderr
    assert path.read_bytes() == sound
    assert predictions(run) == predictions(lab.first)


def test_a_result_of_a_newer_format_is_kept(lab, tmp_path):
    run = lab.copy(tmp_path)
    path = min(run.glob("fits/*"))
    newer = path.read_bytes().replace(rb"\"format\":1", rb"\"format\":2").replace(b".checksum", b".unknown_")
    path.write_bytes(newer)
    assert "format 2" in lab.run(run, status=2).stderr
    assert path.read_bytes() == newer


def test_a_damaged_checkpoint_is_not_resumed_from(lab, tmp_path):
    long = "member.net.epochs=40"
    lab.run(tmp_path / "whole", "-n", 1, settings=[long])
    stop_after_an_epoch(tmp_path / "run", lab.study, "--data", lab.store, "--set", long)
    path = min((tmp_path / "run").glob("consilium-scratch/checkpoints/*"))
    flip_a_late_bit(path)
    assert f"{path} is damaged" in lab.run(tmp_path / "run", "-n", 1, settings=[long]).stderr
    assert predictions(tmp_path / "run") == predictions(tmp_path / "whole")


@pytest.mark.parametrize("damage", [zero_second_half, flip_a_late_bit])
def test_a_damaged_bundle_is_refused_by_name(lab, tmp_path, damage):
    bundle = tmp_path / "bundle"
    consilium("export", lab.first, "-o", bundle, "--model", "net@1", "--fold", 0)
    for path in (*bundle.glob("models/*/*"), bundle / "known-images.bin", bundle / "fitted.json"):
        sound = path.read_bytes()
        damage(path)
        assert path.name in consilium("predict", bundle, lab.images / "covid", status=2).stderr
        path.write_bytes(sound)


def test_damaged_models_and_weights_of_ensembles_are_neither_used_nor_exported(lab, tmp_path):
    run = lab.copy(tmp_path)
    path = min(run.glob("models/frozen/*"))
    zero_second_half(path)
    for command, words in ("predict", [lab.images]), ("export", []), ("explain", [lab.images]):
        done = consilium(command, run, *words, "--model", "mean", "-o", tmp_path / command, status=2)
        assert f"{path.name} is damaged" in done.stderr
    fitted = run / "fitted.json"
    fitted.write_text(fitted.read_text().replace(" 0.5", " 0.7", 1))
    assert "fitted.json is damaged" in consilium("combine", run, "-o", tmp_path / "out", status=2).stderr


@pytest.mark.parametrize("name", ["samples/label", "samples/slot"])
def test_a_store_whose_index_has_changed_is_refused(lab, tmp_path, name):
    store = Path(shutil.copytree(lab.store, tmp_path / "store"))
    with h5py.File(store / "index.h5", "r+") as index:
        index[name][...] = 0
    assert "index.h5 is missing or damaged" in lab.run(tmp_path / "run", data=store, status=2).stderr


def test_a_runs_own_store_is_ingested_again_when_it_is_damaged(lab, tmp_path):
    run = tmp_path / "run"
    lab.run(run, data=lab.images, settings=["member.net.skip=true"])
    expected, known = predictions(run), (run / "known-images.bin").read_bytes()
    for name in ("shard-00000.h5", "index.h5"):
        for damage in (zero_an_early_block, cut_short, Path.unlink):
            damage(run / "store" / name)
            shutil.rmtree(run / "fits")
            assert (
                "Reading 42 images"
                in lab.run(run, "-n", 1, data=lab.images, settings=["member.net.skip=true"]).stderr
            )
            assert (predictions(run), (run / "known-images.bin").read_bytes()) == (expected, known)


def test_a_damaged_store_that_is_the_data_is_kept(lab, tmp_path):
    run = lab.copy(tmp_path)
    store = Path(shutil.copytree(lab.store, run / "store"))
    shutil.rmtree(run / "fits")
    zero_an_early_block(store / "shard-00000.h5")
    before = stamps(store)
    assert "damaged; ingest" in lab.run(run, data=store, status=2).stderr
    assert stamps(store) == before


def test_a_stopped_rerun_on_other_data_leaves_the_earlier_results_whole(lab, tmp_path):
    run, other = lab.copy(tmp_path), write_class_folders(tmp_path / "other", 9, ("x", "y"), seed=5)
    names = "study.toml", "splits.csv", "predictions.csv", "images.csv", "fitted.json", "manifest.json"
    stop_after_an_epoch(run, lab.study, "--data", other, "--set", "member.net.epochs=2000")
    for name in names:
        assert (run / name).read_bytes() == (lab.first / name).read_bytes(), name
    assert consilium("predict", run, other).stdout == consilium("predict", lab.first, other).stdout
    lab.run(run, data=other, settings=["member.net.skip=true"])
    assert manifest(run)["classes"] == ["x", "y"]
    for name in names:
        assert (run / name).read_bytes() != (lab.first / name).read_bytes(), name


@pytest.mark.parametrize("version", [None, 0, "1"])
def test_a_manifest_needs_its_format_version(lab, tmp_path, version):
    run = lab.copy(tmp_path)
    fields = {key: value for key, value in manifest(run).items() if key != "format_version"}
    (run / "manifest.json").write_text(
        json.dumps(fields if version is None else {**fields, "format_version": version})
    )
    assert "manifest.json" in consilium("predict", run, lab.images, status=2).stderr
