"""Studies on findings, from the folds to the exported model."""

import io
import json
import shutil

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from finding_sets import FINDINGS, draw, readings, write_set
from jobs import Job, events
from lab import SMALL, metrics, predictions
from PIL import Image
from safetensors.numpy import load_file
from scipy.special import expit, logit
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.neighbors import NearestNeighbors
from stores import ingest
from support import PROGRAM, consilium

COLUMNS = [f"p_{name}" for name in FINDINGS]
NET = """
[train]
size = 32
epochs = 4
batch = 16
lr = 0.01
weights = "none"
schedule = "cosine"
freeze = "layer3"

[member.net]
backbone = "resnet18"
class_weights = true
"""
OTHERS = """
[member.cycles]
backbone = "resnet18"
freeze = "backbone"
loss = "asymmetric"
snapshots = 2
test_augment = 1
augment = { shift = 0.03 }

[member.fused]
backbone = ["resnet18", "resnet34"]
freeze = "backbone"
phases = [{ epochs = 1, loss = "focal" }, { epochs = 3, patience = 1 }]

[member.on_top]
from = ["net"]
replicas = 2

[member.knn]
kind = "knn"
neighbours = 3

[ensemble.final]
members = ["net", "on_top", "fused"]
"""


class Study:
    def __init__(self, folder):
        self.folder, self.run = folder, folder / "run"
        self.present, self.cells = readings(320, 0)
        self.words = write_set(folder / "set", self.present, self.cells, FINDINGS)
        self.store = ingest(folder / "store", *self.words, "--findings", "all")
        self.done = self.train(SMALL + NET + OTHERS, self.run, "-n", 2)
        self.table = pd.read_csv(self.run / "predictions.csv")
        self.splits = pd.read_csv(self.run / "splits.csv")
        self.new_present, self.new_cells = readings(60, 1)
        self.new = write_set(folder / "new", self.new_present, self.new_cells, FINDINGS, seed=1)

    def train(self, text, output, *words, data=None, status=0):
        file = output.with_suffix(".toml")
        file.write_text(text)
        return consilium(
            "run", file, "--data", data or self.store.folder, "-o", output, *words, status=status
        )

    def scored(self, model, fold, split, table=None):
        """Each image's number, and its probabilities."""
        rows = (self.table if table is None else table).query(
            "model == @model and fold == @fold and split == @split"
        )
        return numbers(rows), rows[COLUMNS].to_numpy()

    def pixels(self, rows):
        return np.stack([np.asarray(Image.open(self.words[0] / f"{row:04}.png")).ravel() for row in rows])

    def training(self, fold):
        return numbers(self.splits.query("fold == @fold and split == 'train'"))


def numbers(rows):
    return rows.id.str[:4].astype(int).to_numpy()


def aurocs(cells, scores):
    """Of the findings that have both kinds of known value."""
    return [
        roc_auc_score(values[values >= 0], column[values >= 0])
        for values, column in zip(cells.T, scores.T, strict=True)
        if {0, 1} <= set(values)
    ]


def predicted(*words):
    return pd.read_csv(io.StringIO(consilium("predict", *words).stdout), keep_default_na=False)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("findings"))


def test_every_kind_of_member_learns_what_the_images_show(study):
    for model in "net", "on_top", "cycles@2", "fused", "final":
        for fold in 0, 1:
            rows, scores = study.scored(model, fold, "test")
            found = aurocs(study.cells[rows], scores)
            assert np.mean(found[:3]) > (0.7 if model in ("cycles@2", "fused") else 0.85), model
            assert found[3] == pytest.approx(0.5, abs=0.17), model
    assert "Too few patients have 'Rare', 'Vague'" in study.done.stderr


def test_the_control_finds_only_what_shows_at_the_border(study):
    rows, scores = study.scored("shortcut-control", 0, "test")
    edema, *others = aurocs(study.cells[rows], scores)[:4]
    assert edema > 0.95
    assert others == pytest.approx([0.5] * 3, abs=0.17)


def test_the_history_has_the_masked_loss_and_the_mean_auroc(study):
    last = [event for event in events(study.run, "epoch") if (event["member"], event["fold"]) == ("net", 1)][
        -1
    ]
    rows, scores = study.scored("net", 1, "validation")
    cells = study.cells[rows]
    assert last["validation_loss"] == pytest.approx(log_loss(cells[cells >= 0], scores[cells >= 0]), abs=1e-4)
    assert last["validation_auroc"] == pytest.approx(np.mean(aurocs(cells, scores)), abs=2e-3)
    assert "validation mean AU-ROC" in study.done.stderr
    assert "accuracy" not in study.done.stderr
    page = (study.run / "report.html").read_text()
    for words in (
        "binary cross-entropy (each finding",
        "asymmetric loss (gamma 0 for present and 4",
        "no Edema",
    ):
        assert words in page


def test_the_classifier_starts_at_the_weighted_odds(study, tmp_path):
    study.train(
        SMALL + NET, tmp_path / "run", "--no-report", "--set", "train.lr=0", "--set", "train.epochs=1"
    )
    cells = study.cells[study.training(0)]
    odds = ((cells == 1).sum(0) + 1) / ((cells == 0).sum(0) + 1)
    (file,) = (tmp_path / "run" / "models" / "net").glob("fold0-*")
    assert not load_file(file)["fc.weight"].any()
    np.testing.assert_allclose(load_file(file)["fc.bias"], np.log(odds / np.sqrt(odds)), atol=1e-6)


def test_neighbours_average_the_known_values(study):
    train, (rows, scores) = study.training(0), study.scored("knn", 0, "test")
    nearest = (
        NearestNeighbors(n_neighbors=3).fit(study.pixels(train) / 255).kneighbors(study.pixels(rows) / 255)[1]
    )
    values = np.ma.masked_less(study.cells[train], 0)
    means = values[nearest].mean(1)
    np.testing.assert_allclose(scores, np.where(means.mask, values.mean(0).filled(0), means.data), atol=1e-5)


def test_a_large_forest_converges_to_scikit_learns(study, tmp_path):
    text = (
        SMALL + '[member.forest]\nkind = "forest"\nsize = 32\ntrees = 2000\nmin_leaf = 3\nmax_samples = 90\n'
    )
    study.train(text, tmp_path / "run", "--uncertain", "positive")
    assert "uncertain labels count as positive." in (tmp_path / "run" / "report.html").read_text()
    table, splits = (pd.read_csv(tmp_path / "run" / name) for name in ("predictions.csv", "splits.csv"))
    train = numbers(splits.query("fold == 0 and split == 'train'"))
    rows, scores = study.scored("forest", 0, "test", table)
    forest = RandomForestClassifier(500, min_samples_leaf=3, max_samples=90, random_state=0)
    theirs = forest.fit(study.pixels(train), np.abs(study.cells[train, :5])).predict_proba(study.pixels(rows))
    assert np.abs(scores[:, :5] - np.stack([each[:, 1] for each in theirs], 1)).mean() < 0.012


@pytest.mark.parametrize(("key", "value"), [("oversample", "true"), ("positive", "Edema")])
def test_a_setting_for_classes_is_refused_by_name(study, tmp_path, key, value):
    text = SMALL + NET + '[member.other]\nbackbone = "resnet18"\n'
    done = study.train(text, tmp_path / "run", "--set", f"member.other.{key}={value}", status=2)
    assert f"member other: {key} needs one class for each image" in done.stderr


def test_classes_refuse_what_needs_findings(study, lab, tmp_path):
    message = lab.run(tmp_path / "run", settings=["member.net.loss=asymmetric"], status=2).stderr
    assert 'member net: loss = "asymmetric" needs findings' in message
    done = consilium("evaluate", lab.first, "--data", study.store.folder, "-o", tmp_path / "out", status=2)
    assert "the data have findings" in done.stderr


def test_a_stopped_run_resumes_to_the_same_predictions(study, tmp_path):
    words = ["--no-report", "-n", 1, "--set", "train.freeze=layer4.0", "--set", "train.epochs=6"]
    study.train(SMALL + NET, tmp_path / "whole", *words)
    command = (
        PROGRAM,
        "run",
        tmp_path / "whole.toml",
        "--data",
        study.store.folder,
        "-o",
        tmp_path / "run",
        *words,
    )
    with Job(*command) as job:
        job.until(lambda: events(tmp_path / "run", "epoch"))
        job.process.terminate()
        job.finish(75)
    consilium(*command[1:])
    assert predictions(tmp_path / "run") == predictions(tmp_path / "whole")


@pytest.mark.parametrize("count", [1, 200])
def test_random_findings_score_one_half(study, tmp_path, count):
    cells = (np.random.default_rng(2).random((300, count)) < 0.3).astype(int)
    words = write_set(tmp_path, np.zeros((300, 0), bool), cells, [f"f{n}" for n in range(count)])
    options = *words[1:], "--findings", "all", "--set", "train.freeze=backbone"
    study.train(SMALL + NET, tmp_path / "run", *options, data=words[0])
    for model in "net", "shortcut-control":
        result = metrics(tmp_path / "run")[model]
        assert len(result["classes"]) == count
        assert result["macro_auroc"] == pytest.approx(0.5, abs=0.12 if count == 1 else 0.01)


def test_predict_repeats_the_runs_probabilities(study):
    for model in "final", "cycles@1", "knn":
        table = predicted(study.run, study.words[0], "--model", model, "--fold", 1)
        assert list(table) == ["id", "prediction", *COLUMNS, "in_training_data"]
        saved = study.table.query("model == @model and fold == 1 and split == 'test'")
        np.testing.assert_allclose(table[COLUMNS].to_numpy()[numbers(saved)], saved[COLUMNS], atol=1e-4)


def test_a_bundle_and_its_onnx_file_match_the_run(study, tmp_path):
    consilium("export", study.run, "-o", tmp_path / "bundle", "--onnx")
    table = predicted(study.run, study.new[0])
    assert predicted(tmp_path / "bundle", study.new[0]).equals(table)
    grey = np.stack([np.asarray(Image.open(path), np.float32) for path in sorted(study.new[0].iterdir())])
    session = onnxruntime.InferenceSession(tmp_path / "bundle" / "model.onnx")
    np.testing.assert_allclose(
        session.run(None, {"image": grey[:, None] / 255})[0], table[COLUMNS], atol=1e-4
    )

    fitted = json.loads((tmp_path / "bundle" / "bundle.json").read_text())["findings"]
    plain = table[COLUMNS].to_numpy()
    called = plain >= [each.get("threshold", 2) for each in fitted]
    assert table.prediction.tolist() == ["|".join(np.array(FINDINGS)[row]) or "No Finding" for row in called]
    assert np.mean(called[:, :3] == study.new_present[:, :3]) > 0.8
    assert not table.prediction.str.contains("Vague").any()
    scaled = predicted(tmp_path / "bundle", study.new[0], "--calibrated")
    lines = np.array([[each["temperature"], each["shift"]] for each in fitted])
    expected = expit(logit(plain) / lines[:, 0] + lines[:, 1])
    np.testing.assert_allclose(scaled[COLUMNS], expected, atol=1e-3)
    assert scaled.prediction.equals(table.prediction)


def test_evaluate_scores_the_findings_that_both_have(study, tmp_path):
    table = pd.read_csv(study.new[2])[["image", "Mass", "Effusion", "Noise"]]
    table.set_axis(["image", "mass", "Pleural Effusion", "Fracture"], axis=1).to_csv(
        tmp_path / "t.csv", index=False
    )
    words = "--data", study.new[0], "--labels", tmp_path / "t.csv", "--map", "Pleural Effusion=Effusion"
    output = consilium("evaluate", study.run, *words, "-o", tmp_path / "out").stdout
    assert "not scored: Edema,Noise,Rare,Vague" in output
    assert "findings of the data: Fracture" in output
    expected = aurocs(study.new_cells[:, 1:3], predicted(study.run, study.new[0])[COLUMNS[1:3]].to_numpy())
    result = metrics(tmp_path / "out")["final"]
    assert [result["classes"][name]["auroc"] for name in FINDINGS[:3]] == pytest.approx([None, *expected])
    assert result["macro_auroc"] == pytest.approx(np.mean(expected))


def test_evaluate_takes_classes_that_name_findings(study, tmp_path):
    for name, present in {"Normal": [], "effusion": [0, 1], "COVID": [1]}.items():
        (tmp_path / "set" / name).mkdir(parents=True)
        for n in range(12):
            draw((2, len(name), n), present).save(tmp_path / "set" / name / f"{n}.png")
    words = "evaluate", study.run, "--data", tmp_path / "set", "-o", tmp_path / "out"
    assert "--map 'COVID='" in consilium(*words, status=2).stderr
    consilium(*words, "--map", "COVID=")
    scores = {name: each["auroc"] for name, each in metrics(tmp_path / "out")["final"]["classes"].items()}
    assert scores.pop("Effusion") > 0.9
    assert set(scores.values()) == {None}
    shutil.rmtree(tmp_path / "set" / "effusion")
    assert "rename them with --map" in consilium(*words, "--findings", "all", status=2).stderr


def test_explain_takes_a_finding(study, tmp_path):
    draw((3, 0), [0, 1, 0]).save(tmp_path / "one.png")
    words = "explain", study.run, tmp_path / "one.png", "--layer", "layer1", "--model", "net", "--maps"
    assert ",Effusion," in consilium(*words, "-o", tmp_path / "called").stdout
    assert ",Mass," in consilium(*words, "-o", tmp_path / "chosen", "--finding", "mass").stdout
    maps = [(tmp_path / name / "one.png.heat.png").read_bytes() for name in ("called", "chosen")]
    assert maps[0] != maps[1]
    assert "'Mass'" in consilium(*words, "-o", tmp_path / "out", "--finding", "Mas", status=2).stderr
