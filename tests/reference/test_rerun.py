"""`consilium run` on an earlier run folder does what is missing, and nothing else."""

import json
import shutil
from pathlib import Path

import pytest
from lab import manifest, metrics, predictions, stamps
from support import consilium, read_rows


def test_running_again_starts_no_worker_and_a_lost_fit_is_made_again(lab, tmp_path):
    run = lab.copy(tmp_path)
    events = (run / "events.jsonl").read_bytes()
    lab.run(run)
    assert (run / "events.jsonl").read_bytes() == events
    fits = manifest(run)["fits"]
    (lost,) = (run / "fits").glob(next(fit["key"] for fit in fits if fit["member"] == "net") + "*")
    lost.unlink()
    kept = stamps(run / "fits")
    lab.run(run, "-n", 1)
    assert lost.exists() and kept.items() < stamps(run / "fits").items()
    assert predictions(run) == predictions(lab.first)


@pytest.mark.parametrize(
    ("lost", "fits"),
    [("models", 4), ("models/frozen", 2), ("models/net@1/fold1-*", 1), ("models/knn/fold0-*", 1)],
)
def test_lost_models_are_restored(lab, tmp_path, lost, fits):
    run = lab.copy(tmp_path)
    words = "predict", run, lab.images / "covid", "--model", "mean"
    expected, models = consilium(*words).stdout, stamps(run / "models").keys()
    next(run.glob(lost)).rename(tmp_path / "gone")
    before = stamps(run / "fits")
    assert f"{4 - fits} of them finished" in lab.run(run, "--dry-run").stdout
    assert stamps(run / "fits") == before
    lab.run(run, "-n", 1)
    assert len(stamps(run / "fits").items() - before.items()) == fits
    assert stamps(run / "models").keys() == models
    assert predictions(run) == predictions(lab.first)
    assert consilium(*words).stdout == expected


def test_a_lost_phase_is_restored_alone(lab, tmp_path):
    run, phases = tmp_path / "run", ["member.net.phases=[{epochs=1},{epochs=2}]"]
    lab.run(run, "-n", 1, settings=phases)
    expected, before = predictions(run), stamps(run / "fits")
    shutil.rmtree(run / "models" / "net@phase1")
    lab.run(run, "-n", 1, settings=phases)
    assert len(stamps(run / "fits").items() - before.items()) == 2
    assert predictions(run) == expected


def test_an_added_member_is_all_that_trains_and_a_diverged_one_fails_alone(lab, tmp_path):
    run = lab.copy(tmp_path)
    before = stamps(run / "fits") | stamps(run / "models")
    wild = "member.wild={backbone='resnet18',freeze='layer4',head.hidden=[8,8],optimizer='sgd',lr=1e30}"
    more = ["member.forest={kind='forest',trees=5}", wild, "ensemble.both.members=[wild,knn]"]
    done = lab.run(run, "-n", 1, settings=more, status=1)
    assert before.items() < (stamps(run / "fits") | stamps(run / "models")).items()
    assert "wild" in done.stderr and "both" in done.stdout and "incomplete" in done.stdout
    models = metrics(run)
    assert models.keys() == {"net@1", "net@2", "knn", "forest", "mean", "final"}
    assert manifest(run)["failed"] == ["wild"]


def test_a_folder_is_ingested_once_while_it_stays_the_same(lab, tmp_path):
    images = Path(shutil.copytree(lab.images, tmp_path / "images"))
    words = (tmp_path / "run", "--set", "member.net.skip=true")
    assert "Reading 42 images" in lab.run(*words, data=images).stderr
    assert "Reading" not in lab.run(*words, data=images).stderr
    next(images.rglob("*.png")).unlink()
    assert "Reading 41 images" in lab.run(*words, data=images).stderr
    assert len({row["id"] for row in read_rows(tmp_path / "run" / "predictions.csv")}) == 41


def test_half_replaced_results_are_no_finished_run(lab, tmp_path):
    run, other = lab.copy(tmp_path), ["member.knn.neighbours=3"]
    (run / "predictions.csv").unlink()
    (run / "predictions.csv").mkdir()
    lab.run(run, status=1)
    consilium("predict", run, lab.images / "covid", "--model", "knn")
    lab.run(run, settings=other, status=1)
    assert "no finished run" in consilium("predict", run, lab.images / "covid", status=2).stderr


def test_a_newer_programs_run_is_left_alone(lab, tmp_path):
    run = lab.copy(tmp_path)
    (run / "manifest.json").write_text(json.dumps({**manifest(run), "format_version": 2}))
    before = stamps(run)
    assert "newer" in lab.run(run, status=2).stderr
    assert stamps(run) == before
