"""Results that would mislead if they were summed up in the usual way."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from finding_sets import FINDINGS, readings, write_set
from scipy import special, stats
from simulate import Member, rows, study
from sklearn import metrics as sk
from support import consilium, read_rows, write_class_folders
from test_findings_results import Combined

KNN = "[member.knn]\nkind = 'knn'\nsize = 16\n[split]\nfolds = 2\n[report]\nshortcut_control = false\n"


def two_classes(counts, signals, fold=0, bias=0.0):
    """A fold with that many covid and normal images on each side."""
    random, labels, parts = np.random.default_rng(fold), np.repeat([0, 1], counts), []
    for split in ("validation", "test"):
        seen = {name: s * (labels == 0) + random.normal(size=len(labels)) for name, s in signals.items()}
        models = {name: special.expit(np.stack([x - bias, bias - x], 1)) for name, x in seen.items()}
        ids = [f"{fold}/{split}/{image}" for image in range(len(labels))]
        parts.append(rows(models, labels, fold, split, ids, ("covid", "normal")))
    return pd.concat(parts)


def test_a_rare_class_leads_with_balanced_accuracy_beside_guessing(tmp_path):
    out = Combined(two_classes([20, 980], {"net": 1.5, "shortcut-control": 1.1}, bias=2.6), tmp_path / "out")
    found, control = out.final["confusion"][0][0], out.metrics["models"]["shortcut-control"]
    assert out.final["accuracy"] < 0.99 and found < 8 and control["balanced_accuracy"] < 0.56
    assert f"final: balanced accuracy {out.final['balanced_accuracy']:.1%}" in out.text
    assert f"Guessing scores 50.0%. Of the rarest class, covid, it finds {found:.0f} of 20." in out.text
    assert "always naming normal scores 98.0%" in out.text
    assert f"macro AU-ROC of {control['macro_auroc']:.3f}" in out.text
    assert "can be told apart without the lungs" in out.text
    tile = f"Shortcut control, macro AU-ROC</span><b>{control['macro_auroc']:.3f}"
    assert tile in (out.folder / "report.html").read_text()


def test_unequal_folds_give_the_pooled_accuracy_too(tmp_path):
    table = pd.concat([two_classes([15, 15], {"net": 4}, 0, 2), two_classes([300, 400], {"net": 0}, 1)])
    out = Combined(table, tmp_path / "out")
    tested = out.rows()
    pooled = sk.accuracy_score(tested.label == "covid", tested.p_covid > 0.5)
    assert out.final["pooled_accuracy"] == pytest.approx(pooled)
    assert out.final["accuracy"] > pooled + 0.15
    assert f"of all their images together, {pooled:.1%} are right" in out.text
    assert f"Always naming normal scores {(1 / 2 + 4 / 7) / 2:.1%}" in out.text


def test_no_interval_is_shown_without_width_and_a_recall_of_none_has_the_exact_one(tmp_path):
    out = Combined(two_classes([2, 60], {"net": 0}, bias=9), tmp_path / "out", "--positive", "covid")
    covid = pd.read_csv(out.folder / "tables/classes.csv", index_col=0).loc["covid"]
    assert covid[["Images", "Right", "Recall", "Recall low"]].tolist() == [2, 0, 0, 0]
    assert covid["Recall high"] == pytest.approx(stats.binomtest(0, 2).proportion_ci().high)
    assert "Flagging covid (2 of 62 images)" in out.text
    shown = (
        out.text + (out.folder / "report.html").read_text() + (out.folder / "tables/classes.tex").read_text()
    )
    assert "0.0 to 84.2" in shown
    assert not re.search(r"(?<![\d.])(0\.0|100\.0|0\.000) to \1(?!\d)", shown)


def test_members_can_be_chosen_on_validation(tmp_path):
    out = Combined(study([Member(2), Member(1)]), tmp_path / "out")
    shown = pd.read_csv(out.folder / "tables/models.csv", index_col=0)["Validation"]
    for model in ("m0", "m1"):
        own = out.rows(model, "validation")
        assert shown[model] == pytest.approx(
            (own.filter(like="p_").idxmax(axis=1).str[2:] == own.label).mean()
        )
        assert f"{shown[model]:.1%}" in out.text
        folds = [
            sk.roc_auc_score(r.label, r.filter(like="p_"), multi_class="ovr") for _, r in own.groupby("fold")
        ]
        assert out.metrics["models"][model]["validation_macro_auroc"] == pytest.approx(np.mean(folds))
    assert np.isnan(shown["final"])


def test_predictions_carry_their_patients_into_another_file(tmp_path):
    table = study([Member(2), Member(1)])
    first = Combined(table.assign(patient=table.id.str[:-5]), tmp_path / "first")
    merged = Combined(
        shutil.copy(first.folder / "predictions.csv", tmp_path / "merged.csv"), tmp_path / "out"
    )
    assert merged.metrics["patients"] == 36
    assert merged.final == first.final


def test_images_without_patients_are_not_counted_as_patients(tmp_path):
    table = study([Member(2)])
    out = Combined(table.assign(sex=table.id.str[-5] > "4"), tmp_path / "out")
    assert list(read_rows(out.folder / "tables/subgroups.csv")[0])[:4] == [
        "Column",
        "Value",
        "Images",
        "Accuracy",
    ]
    assert "resamples of images" in out.text and "--patient-pattern" in out.text


def test_results_are_by_source_and_by_view_unasked(tmp_path):
    images = sorted(write_class_folders(tmp_path / "images").rglob("*.png"))
    cells = [(p.name, p.parent.name, "ab"[i % 2], ("PA", "AP", "PA")[i % 3]) for i, p in enumerate(images)]
    pd.DataFrame(cells, columns=["image", "label", "source", "view"]).to_csv(
        tmp_path / "labels.csv", index=False
    )
    (tmp_path / "study.toml").write_text(KNN)
    data = ["--data", tmp_path / "images", "--labels", tmp_path / "labels.csv", "-o", tmp_path / "run"]
    consilium("run", tmp_path / "study.toml", *data)
    shown = [
        (row["Column"], row["Value"], row["Images"])
        for row in read_rows(tmp_path / "run/tables/subgroups.csv")
    ]
    assert shown == [("source", "a", "18"), ("source", "b", "18"), ("view", "AP", "12"), ("view", "PA", "24")]
    assert list(Combined(tmp_path / "run", tmp_path / "out", "--by", "source").metrics["subgroups"]) == [
        "source"
    ]


def test_new_patients_are_scored_at_thresholds_that_were_fitted_on_patients(tmp_path):
    (tmp_path / "study.toml").write_text(KNN + "unit = 'patient'\n")
    own, new = (write_set(tmp_path / str(seed), *readings(120, seed), FINDINGS, seed) for seed in (0, 1))
    consilium("run", tmp_path / "study.toml", "--data", *own, "--findings", "all", "-o", tmp_path / "run")
    fitted = Combined(tmp_path / "run", tmp_path / "again")
    assert (fitted.metrics["unit"], fitted.metrics["units"]) == ("patient", 60)

    def evaluated(*options):
        done = consilium("evaluate", tmp_path / "run", "--data", *new, "-o", tmp_path / "out", *options)
        metrics = json.loads((tmp_path / "out/metrics.json").read_text())
        return metrics["units"], metrics["models"]["final"]["classes"]["Edema"], " ".join(done.stdout.split())

    for options, units, kind in (([], 60, "unit_calibrations"), (["--unit", "image"], 120, "calibrations")):
        count, edema, _ = evaluated(*options)
        folds = [fitted.fitted["final"][kind][fold]["findings"][0]["threshold"] for fold in (0, 1)]
        assert (count, edema["threshold"]) == (units, pytest.approx(np.mean(folds)))
    _, edema, text = evaluated("--keep", "Noise", "--unit", "Noise")
    assert (edema["threshold"], edema["recall"]) == (None, None) and edema["auroc"] > 0.5
    assert "were fitted for the unit 'patient', so none are used here" in text
