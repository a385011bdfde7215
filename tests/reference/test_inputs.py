"""Clinical inputs, from the study file to `predict`, `evaluate`, `explain` and ONNX."""

import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from clinic import parts, saved, write_set
from lab import manifest, metrics
from PIL import Image
from support import consilium

MEMBERS = """
inputs = ["age", "sex"]
epochs = 2
batch = 16

[member.net]
backbone = "resnet18"
head = { hidden = [8], batch_norm = true }
phases = [{ freeze = "backbone" }, { freeze = "layer4.0", epochs = 1 }]

[member.aged]
kind = "probe"
backbone = "resnet18"
inputs = "age"

[member.clinical]

[ensemble.final]
members = ["*"]
method = "average"
"""


@pytest.fixture(scope="module")
def run(clinic, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs") / "run"
    clinic.run(folder, MEMBERS, "--set=report.shortcut_control=false")
    return folder


def predict(run, images, table, *words, status=0):
    table.to_csv(run.parent / "new.csv")
    done = consilium("predict", run, images, "--labels", run.parent / "new.csv", *words, status=status)
    if status != 0:
        return done.stderr
    (run.parent / "out.csv").write_text(done.stdout)
    return pd.read_csv(run.parent / "out.csv", index_col="id").filter(regex="^p_")


def test_the_clinical_baseline_stands_beside_the_ensemble(run):
    roles = {model["name"]: model["role"] for model in manifest(run)["models"]}
    assert roles == {"net": "member", "aged": "member", "clinical": "clinical"}
    ids = parts(run, 0)["test"]
    mean = (saved(run, "net", 0, ids) + saved(run, "aged", 0, ids)) / 2
    assert np.abs(saved(run, "final", 0, ids) - mean).max() < 1e-6
    assert metrics(run)["clinical"]["accuracy"] > 0.42


@pytest.mark.parametrize("model", ["final", "clinical"])
def test_predict_gives_the_runs_predictions_under_another_sites_spellings(clinic, run, model):
    table = clinic.table[["sex", "age"]].replace({"M": "Male", "F": " female"}).iloc[::-1]
    table.columns = ["Patient Gender", "PatientAge"]
    ids = parts(run, 1)["test"]
    predicted = predict(run, clinic.folder / "images", table, "--model", model, "--fold", 1)
    assert np.abs(predicted.loc[ids].to_numpy() - saved(run, model, 1, ids)).max() < 1e-4


def test_onnx_takes_the_columns_by_name(clinic, run, tmp_path):
    consilium("export", run, "-o", tmp_path / "bundle", "--onnx")
    session = onnxruntime.InferenceSession(tmp_path / "bundle" / "model.onnx")
    assert session.get_modelmeta().custom_metadata_map["inputs.sex"] == "f,m"
    grey = np.stack([np.asarray(Image.open(clinic.folder / "images" / name)) for name in clinic.table.index])
    inputs = clinic.inputs().to_numpy(np.float32)
    feed = {
        "image": grey[:, None] / np.float32(255),
        "inputs.age": inputs[:, :1],
        "inputs.sex": inputs[:, 1:],
    }
    ours = predict(tmp_path / "bundle", clinic.folder / "images", clinic.table).loc[clinic.table.index]
    assert np.abs(session.run(None, feed)[0] - ours.to_numpy()).max() < 1e-4


def test_evaluate_and_explain_take_the_inputs_from_the_table(run, tmp_path):
    table = write_set(tmp_path, 18, 1)
    given = "--labels", tmp_path / "table.csv"
    consilium("evaluate", run, "--data", tmp_path / "images", *given, "-o", tmp_path / "out", "--no-report")
    predicted = predict(run, tmp_path / "images", table).loc[table.index].to_numpy()
    assert np.abs(saved(tmp_path / "out", "final", 0, list(table.index)) - predicted).max() < 1e-6
    lines = consilium(
        "explain", run, tmp_path / "images", *given, "-o", tmp_path / "heat", "--layer", "layer2"
    )
    shown = [float(line.split(",")[2]) for line in lines.stdout.splitlines()[1:]]
    assert sorted(shown) == pytest.approx(sorted(predicted.max(1)), abs=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="age"), "unknown column 'age'"),
        (lambda table: table.iloc[1:], "no row of --labels names that image"),
        (lambda table: table.replace({"sex": {"F": "W"}}), "the value 'W'"),
        (lambda table: table.assign(age="old"), "the value 'old'"),
        (lambda table: pd.concat([table, table.iloc[:1].assign(age=3)]), "another age"),
    ],
)
def test_inputs_in_doubt_are_refused(clinic, run, change, message):
    assert message in predict(run, clinic.folder / "images", change(clinic.table), status=2)


def test_predict_names_the_table_that_it_lacks(clinic, run):
    assert "--labels FILE" in consilium("predict", run, clinic.folder / "images", status=2).stderr


def test_test_rows_inputs_change_nothing_that_is_learnt(clinic, run, tmp_path):
    ids, table = parts(run, 0), clinic.table.copy()
    table.loc[ids["test"], "age"] = 900
    table.to_csv(tmp_path / "table.csv")
    store = clinic.ingest(tmp_path / "store", "--label-column", "label", table=tmp_path / "table.csv")
    other = tmp_path / "run"
    clinic.run(other, MEMBERS, "--no-report", store=store)
    for model in "net", "aged", "clinical":
        assert np.array_equal(
            saved(other, model, 0, ids["validation"]), saved(run, model, 0, ids["validation"])
        )
        assert not np.allclose(saved(other, model, 0, ids["test"]), saved(run, model, 0, ids["test"]))
    assert not {fit["key"] for fit in manifest(other)["fits"]} & {fit["key"] for fit in manifest(run)["fits"]}


def test_a_study_may_be_the_baseline_alone_and_may_train_it_by_steps(clinic, tmp_path):
    members = '[member.deep]\ninputs = ["age", "sex"]\nhead.hidden = [8]\nlr = 0.03\nreplicas = 2\n'
    clinic.run(tmp_path / "run", members, "-n", 2)
    assert json.loads((tmp_path / "run" / "metrics.json").read_text())["models"]["final"]["accuracy"] > 0.42


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ('[member.a]\ninputs = ["weight"]', "--keep 'weight'"),
        ('[member.a]\ninputs = ["view"]', "no image has a value"),
        ('[member.a]\ninputs = ["age", "age"]', "a name of its own"),
        ('[member.a]\ninputs = ["age"]\n[member.b]\nfrom = "a"', "has inputs"),
    ],
)
def test_inputs_that_cannot_be_had_are_refused(clinic, tmp_path, members, message):
    assert message in clinic.run(tmp_path / "run", members, status=2).stderr
