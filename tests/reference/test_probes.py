"""Probes against scikit-learn's logistic regression on PyTorch's features."""

import numpy as np
import pandas as pd
import pytest
from clinic import parts, saved
from jobs import events
from lab import metrics, predictions, stamps
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler
from support import consilium

PROBE = '[member.probe]\nkind = "probe"\nbackbone = "resnet18"\n'
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def reference(features, labels, train, penalty, **options):
    """A function from ids to scikit-learn's probabilities. Missing values are the training rows' mean."""
    filled = features.fillna(features.loc[train].mean()).rename(columns=str)
    scaled = pd.DataFrame(StandardScaler().fit(filled.loc[train]).transform(filled), filled.index)
    known = [name for name in train if labels[name] != -1]
    model = LogisticRegression(C=1 / penalty, tol=1e-10, solver="newton-cg", max_iter=1000, **options)
    model.fit(scaled.loc[known], labels[known])
    return lambda ids: model.predict_proba(scaled.loc[ids])


@pytest.mark.parametrize("device", DEVICES)
def test_a_probe_matches_scikit_learn(clinic, tmp_path, device):
    run = tmp_path / "run"
    members = PROBE + "penalty = [0.1, 30]\n"
    members += PROBE.replace("member.probe", "member.both") + 'penalty = 3\ninputs = ["age", "sex"]\n'
    members += '[member.clinical]\ninputs = ["age", "sex"]\npenalty = 2\n'
    clinic.run(run, members, "--no-report", "--device", device)
    image, inputs = clinic.features(), clinic.inputs()
    cases = {
        "probe+penalty=0.1": (image, 0.1),
        "probe+penalty=30": (image, 30),
        "both": (pd.concat([image, inputs], axis=1), 3),
        "clinical": (inputs, 2),
    }
    for fold in 0, 1:
        ids = parts(run, fold)
        for name, (features, penalty) in cases.items():
            theirs = reference(features, clinic.table.label, ids["train"], penalty)(ids["test"])
            assert np.abs(saved(run, name, fold, ids["test"]) - theirs).max() < 2e-3, name


def test_two_classes_with_weights_match_scikit_learn(clinic, tmp_path):
    store = clinic.ingest(tmp_path / "store", "--label-column", "label", "--map", "pneumonia=normal")
    clinic.run(tmp_path / "run", PROBE + "penalty = 5\nclass_weights = true", "--no-report", store=store)
    ids, labels = parts(tmp_path / "run", 0), clinic.table.label.replace("pneumonia", "normal")
    theirs = reference(clinic.features(), labels, ids["train"], 5, class_weight="balanced")(ids["test"])
    assert np.abs(saved(tmp_path / "run", "probe", 0, ids["test"]) - theirs).max() < 2e-3


def test_findings_match_scikit_learn_and_get_a_clinical_baseline(clinic, tmp_path):
    run, names = tmp_path / "run", ["early", "late", "rare"]
    store = clinic.ingest(tmp_path / "store", "--findings", ",".join(names))
    clinic.run(run, PROBE + "penalty = 5", store=store)
    ids = parts(run, 0)
    for column, name in enumerate(names):
        theirs = reference(clinic.features(), clinic.table[name], ids["train"], 5)(ids["test"])[:, 1]
        assert np.abs(saved(run, "probe", 0, ids["test"])[:, column] - theirs).max() < 2e-3, name
    # That finding is an age above 60.
    assert metrics(run)["clinical-baseline"]["classes"]["late"]["auroc"] > 0.95


def test_the_penalty_is_the_best_on_the_folds_validation_rows(clinic, tmp_path):
    run = tmp_path / "run"
    clinic.run(run, PROBE, "--no-report", "-n", 1)
    features, labels = clinic.features(), clinic.table.label
    assert len(events(run, "probe")) == 2
    for event in events(run, "probe"):
        ids = parts(run, event["fold"])
        models = [reference(features, labels, ids["train"], event["penalty"] * 10**k) for k in (0, 0.5, -0.5)]
        losses = [log_loss(labels[ids["validation"]], model(ids["validation"])) for model in models]
        assert losses[0] == min(losses) == pytest.approx(event["validation_loss"], abs=1e-3)
        assert np.abs(saved(run, "probe", event["fold"], ids["test"]) - models[0](ids["test"])).max() < 2e-3

    models = stamps(run / "models")
    clinic.run(run, PROBE, "--no-report")
    assert stamps(run / "models") == models
    clinic.run(tmp_path / "two", PROBE, "--no-report", "-n", 2)
    assert predictions(tmp_path / "two") == predictions(run)


def test_a_probe_needs_no_room_for_features(clinic, tmp_path):
    clinic.run(tmp_path / "run", PROBE + "penalty = 10", "--no-report", "--set=run.cache_gb=0")
    ids = parts(tmp_path / "run", 1)
    theirs = reference(clinic.features(), clinic.table.label, ids["train"], 10)(ids["test"])
    assert np.abs(saved(tmp_path / "run", "probe", 1, ids["test"]) - theirs).max() < 2e-3


def test_a_probe_is_a_network_to_the_other_commands(clinic, tmp_path):
    run = tmp_path / "run"
    clinic.run(run, PROBE + '[member.later]\nfrom = "probe"\nepochs = 1\n')
    assert "logistic regression" in (run / "report.html").read_text()
    ids, chosen = parts(run, 1)["test"], ("--model", "probe", "--fold", 1)
    consilium("export", run, *chosen, "-o", tmp_path / "bundle", "--onnx")
    consilium("predict", tmp_path / "bundle", clinic.folder / "images", "-o", tmp_path / "new.csv")
    predicted = pd.read_csv(tmp_path / "new.csv", index_col="id").loc[ids].filter(regex="^p_")
    assert np.abs(predicted.to_numpy() - saved(run, "probe", 1, ids)).max() < 1e-4


@pytest.mark.parametrize(
    ("line", "message"),
    [("epochs = 3", "epochs does not apply"), ('head.pool = "flatten"', "pooled features")],
)
def test_what_a_probe_cannot_do_is_refused(clinic, tmp_path, line, message):
    assert message in clinic.run(tmp_path / "run", PROBE + line, status=2).stderr
