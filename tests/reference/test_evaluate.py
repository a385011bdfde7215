"""`consilium evaluate`, against `predict` and scikit-learn."""

import shutil

import numpy as np
import pytest
from lab import metrics
from served import numbers
from sklearn.metrics import accuracy_score
from support import consilium, read_rows


def test_evaluate_leaves_out_training_images_and_takes_a_set_without_a_class(served, tmp_path):
    shutil.copytree(served.new / "covid", tmp_path / "set" / "COVID-19")
    shutil.copytree(served.new / "pneumonia", tmp_path / "set" / "pneumonia")
    shutil.copy(served.images / "pneumonia/pneumonia-001.png", tmp_path / "set/pneumonia/seen.png")
    words = ["evaluate", served.run, "--data", tmp_path / "set", "-o", tmp_path / "out"]
    assert "--map" in consilium(*words, status=2).stderr
    assert "1 of 7 images duplicate" in consilium(*words, "--map", "COVID-19=covid").stdout

    assert [row["id"] for row in read_rows(tmp_path / "out" / "left-out.csv")] == ["pneumonia/seen.png"]
    rows = [row for row in read_rows(tmp_path / "out" / "predictions.csv") if row["model"] == "final"]
    expected = [row for row in served.predicted if not row["id"].startswith("normal")]
    np.testing.assert_allclose(numbers(rows), numbers(expected), atol=1e-5)
    final = metrics(tmp_path / "out")["final"]
    truth = [row["label"] for row in rows]
    assert final["accuracy"] == pytest.approx(accuracy_score(truth, [row["prediction"] for row in expected]))
    assert (tmp_path / "out" / "report.html").exists() and not list((tmp_path / "out").rglob("*.h5"))


def test_evaluate_refuses_the_training_set(served, tmp_path):
    (tmp_path / "one").mkdir()
    trained = [row["id"] for row in read_rows(served.run / "splits.csv") if row["split"] == "train"]
    shutil.copy(served.images / trained[0], tmp_path / "one")
    words = ["--data", tmp_path / "one", "--label", "covid", "-o", tmp_path / "out", "--model", "forest"]
    assert "duplicates the training data" in consilium("evaluate", served.run, *words, status=2).stderr


def test_evaluate_keeps_out_of_an_unfinished_run(served, tmp_path):
    (tmp_path / ".consilium-run").touch()
    message = consilium("evaluate", served.run, "--data", served.new, "-o", tmp_path, status=2).stderr
    assert "a run's own results" in message


@pytest.mark.parametrize("name", ["images.csv", "metrics.json", "left-out.csv", "report.html"])
def test_evaluate_replaces_its_own_results_and_no_other_file(served, tmp_path, name):
    words = "evaluate", served.run, "--data", served.new, "-o", tmp_path, "--model", "forest", "--no-report"
    (tmp_path / name).write_text("mine")
    assert name in consilium(*words, status=2).stderr
    assert (tmp_path / name).read_text() == "mine"
    (tmp_path / name).unlink()
    assert consilium(*words).stdout == consilium(*words).stdout
