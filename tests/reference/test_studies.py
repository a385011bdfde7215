"""The built-in studies, and the demo."""

import shutil

import pytest
from lab import metrics, predictions
from support import PROGRAM, consilium, run, write_class_folders


def built_in_studies() -> list[str]:
    return [line.split()[0] for line in consilium("studies").stdout.splitlines()]


def test_built_in_studies_print_as_files_that_run(lab, tmp_path):
    assert {"quick", "all-papers", "oraibi-2024-scratch"} < set(built_in_studies())
    (tmp_path / "mine.toml").write_text(consilium("studies", "knn-forest-2021").stdout)
    words = ("--set", "train.size=16", "--set", "split.folds=2", "-n", 1, "--no-report")
    consilium(
        "run", "knn-forest-2021", tmp_path / "mine.toml", "--data", lab.store, "-o", tmp_path / "run", *words
    )
    assert predictions(tmp_path / "run" / "mine") == predictions(tmp_path / "run" / "knn-forest-2021")
    assert "holds runs" in consilium("predict", tmp_path / "run", lab.images, status=2).stderr


@pytest.mark.slow
def test_every_paper_runs_on_two_workers_at_a_small_budget(tmp_path):
    images = write_class_folders(tmp_path / "images", 4, ("COVID-19", "Normal", "Viral Pneumonia"))
    studies = [name for name in built_in_studies() if name != "demo"]
    budget = ["train.epochs=1", "train.size=75", "train.weights=none", "train.augment.copies=0"]
    budget += ["split.folds=1", "split.test=0.25", "split.validation=0.3"]
    words = ("--data", images, "-o", tmp_path / "run", "-n", 2, "--no-report")
    consilium("run", *studies, *words, *(f"--set={setting}" for setting in budget))
    models = {name: metrics(tmp_path / "run" / name) for name in studies}
    shutil.rmtree(tmp_path / "run")
    assert all("final" in found for found in models.values())
    assert models["snapshot-2021"].keys() > {"resnet50@1", "resnet50@3", "average", "weighted"}
    assert models["multichannel-2020"].keys() == {"single", "ab", "ac", "bc", "abc", "final"}
    papers = [name for name in studies if name[-4:].isdigit()]
    assert len(models["all-papers"]) - 1 == sum(len(models[name]) - 1 for name in papers)


@pytest.mark.slow
def test_the_demo_learns_and_reports(tmp_path):
    consilium("demo", "-o", tmp_path / "run")
    assert metrics(tmp_path / "run")["final"]["accuracy"] > 0.9
    page = (tmp_path / "run" / "report.html").read_text()
    assert "shortcut" in page.lower() and "Grad-CAM" in page and "data:image/png" in page


def test_results_that_cannot_be_printed_are_a_failure():
    assert "standard output" in run("sh", "-c", '"$0" studies >/dev/full', PROGRAM, status=1).stderr
