"""Frozen layers in int8, through the commands."""

import numpy as np
import onnxruntime
import pytest
from lab import Lab, manifest, stamps
from served import numbers, pixels, predict
from support import consilium, read_rows

pytestmark = pytest.mark.int8

STUDY = """
split.folds = 2
run.threads = 1
report.resamples = 100
train = { size = [56, 56], epochs = 1, weights = "none", backbone = "vit_small_patch14_dinov2", lr = 1e-4 }
member.whole = { freeze = "backbone" }
member.part = { freeze = "blocks.10" }
member.other = { backbone = "resnet18", freeze = "backbone" }
"""
ONE_MEMBER = "member.part.skip=true", "member.other.skip=true"


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """A lab with the run `auto`, and the run `bf16` of one member."""
    lab = Lab(tmp_path_factory.mktemp("int8"), STUDY, 8, size=(56, 56))
    assert "frozen layers in int8" in lab.run("auto", "--dry-run").stdout
    lab.run("auto", "-n", 1)
    lab.run("bf16", "-n", 1, "--precision", "bf16", settings=ONE_MEMBER)
    return lab


def precisions(run):
    return {fit["member"]: fit["precision"] for fit in manifest(run)["fits"]}


def scored_and_predicted(lab, name, member, *words):
    rows = read_rows(lab.folder / name / "predictions.csv")
    scored = [row for row in rows if (row["model"], row["fold"], row["split"]) == (member, "0", "test")]
    answers = predict(lab.folder / name, lab.images, "--model", member, "--fold", 0, *words)
    by_id = {row["id"]: row for row in answers}
    return numbers(scored), numbers([by_id[row["id"]] for row in scored])


def test_a_fit_records_int8_only_where_it_has_such_layers(both):
    assert precisions(both.folder / "auto") == {"whole": "int8", "part": "int8", "other": "bf16"}
    assert precisions(both.folder / "bf16") == {"whole": "bf16"}


@pytest.mark.parametrize(("name", "member"), [("auto", "whole"), ("auto", "part"), ("bf16", "whole")])
def test_a_model_predicts_as_its_run_scored_it(both, name, member):
    np.testing.assert_allclose(*scored_and_predicted(both, name, member), atol=1e-5)


def test_bf16_switches_it_off_in_predict(both):
    scored, predicted = scored_and_predicted(both, "auto", "whole", "--precision", "bf16")
    assert 1e-5 < np.abs(scored - predicted).max() < 0.02


def test_a_run_in_bf16_trains_nothing_again_by_default(both):
    before = stamps(both.folder / "bf16" / "models")
    both.run("bf16", "-n", 1, settings=ONE_MEMBER)
    assert stamps(both.folder / "bf16" / "models") == before


def test_a_bundle_keeps_int8_and_its_export_agrees(both, tmp_path):
    words = "--model", "part", "--fold", 0
    consilium("export", both.folder / "auto", "-o", tmp_path / "bundle", "--onnx", *words)
    predicted = numbers(predict(tmp_path / "bundle", both.images))
    np.testing.assert_array_equal(predicted, numbers(predict(both.folder / "auto", both.images, *words)))
    session = onnxruntime.InferenceSession(tmp_path / "bundle" / "model.onnx")
    np.testing.assert_allclose(session.run(None, {"image": pixels(both.images)})[0], predicted, atol=0.02)
