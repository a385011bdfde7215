"""`combine` on findings and on units of several images, against scikit-learn and pandas."""

import io
import json
import re

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from finding_sets import FINDINGS as DRAWN
from finding_sets import readings, write_set
from PIL import Image
from scipy.special import expit, logit
from simulate import Member, save, study
from simulate_findings import PREVALENCES, findings_study, known
from sklearn import metrics as sk
from support import consilium, read_rows
from test_statistics import binary_metrics

FINDINGS = list(PREVALENCES)
TABLE = findings_study({"a": 1.5, "b": 1, "shortcut-control": 0.5, "clinical-baseline": 0.4})
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Combined:
    def __init__(self, source, folder, *options):
        path = save(source, folder.with_suffix(".csv")) if isinstance(source, pd.DataFrame) else source
        self.folder = folder
        self.printed = consilium("combine", path, "-o", folder, *options).stdout
        self.text = " ".join(self.printed.split())
        self.metrics = json.loads((folder / "metrics.json").read_text())
        self.final = self.metrics["models"]["final"]
        self.fitted = {m["name"]: m for m in json.loads((folder / "fitted.json").read_text())["models"]}
        self.predictions = pd.read_csv(folder / "predictions.csv", float_precision="round_trip")

    def rows(self, model="final", split="test"):
        return self.predictions[(self.predictions.model == model) & (self.predictions.split == split)]

    def chosen(self, key, model="final", fold=0, kind="calibrations"):
        return np.array([finding[key] for finding in self.fitted[model][kind][fold]["findings"]])


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return Combined(TABLE, tmp_path_factory.mktemp("findings") / "out")


@pytest.mark.parametrize("digits", [None, 1])
def test_every_metric_of_findings_matches_scikit_learn_with_masks(tmp_path, digits):
    table = TABLE if digits is None else TABLE.round(digits)
    out = Combined(table, tmp_path / "out", "--resamples", 0, "--no-report")
    for model, source in (
        ("a", table[(table.model == "a") & (table.split == "test")]),
        ("final", out.rows()),
    ):
        folds = []
        for fold, rows in source.groupby("fold"):
            cuts = out.chosen("threshold", model, fold)
            parts = [
                (y, p >= cut, p) for (y, p), cut in zip((known(rows, f) for f in FINDINGS), cuts, strict=True)
            ]
            each = pd.DataFrame([binary_metrics(*part) for part in parts], FINDINGS)
            expected = {(f, name): each[name][f] for f in FINDINGS for name in each}
            for name, value in binary_metrics(*map(np.concatenate, zip(*parts, strict=True))).items():
                expected[f"micro_{name}"] = value
                expected[f"macro_{name}"] = each[name].fillna(0).mean()
                expected[f"weighted_{name}"] = np.average(
                    each[name].fillna(0), weights=[y.sum() for y, *_ in parts]
                )
            folds.append(expected)
        found = out.metrics["models"][model]
        assert len(folds[0]) == 33 + 11 * len(FINDINGS)
        for key, values in pd.DataFrame(folds).items():
            part, name = (found, key) if isinstance(key, str) else (found["classes"][key[0]], key[1])
            assert (part[name], part["sd"][name]) == pytest.approx((values.mean(), values.std()), abs=1e-8), (
                key
            )
        assert found["accuracy"] is None


def test_counts_subgroups_and_baselines_of_findings(whole):
    rows = whole.rows().merge(TABLE[["id", "sex"]].drop_duplicates())
    for finding in FINDINGS:
        y, _ = known(rows, finding)
        count = whole.metrics["findings"][finding]
        assert (count["positives"], count["known"], count["prevalence"]) == (y.sum(), len(y), y.mean())
        women = whole.metrics["subgroups"]["sex"]["F"]["classes"][finding]
        assert women["auroc"] == pytest.approx(sk.roc_auc_score(*known(rows[rows.sex == "F"], finding)))
        assert women["aupr"] == pytest.approx(
            sk.average_precision_score(*known(rows[rows.sex == "F"], finding))
        )
    assert whole.final["members"] == ["a", "b"]
    for name in ("shortcut-control", "clinical-baseline"):
        gain = whole.metrics["baselines"][name]["macro_auroc"]
        expected = whole.final["macro_auroc"] - whole.metrics["models"][name]["macro_auroc"]
        assert gain["difference"] == pytest.approx(expected)
        assert gain["interval"][0] < expected < gain["interval"][1]
    assert whole.metrics["comparisons"]["final"]["reference"] == ["a"] * 3


def test_the_report_leads_with_each_finding_and_has_no_accuracy(whole):
    page = (whole.folder / "report.html").read_text()
    assert re.findall(r'<section id="(.*?)"', page)[:4] == [
        "result",
        "curves",
        "calibration",
        "operating-points",
    ]
    assert re.search(r'<table id="table-(\w+)', page)[1] == "findings"
    assert '<div class="tile warning">' in page
    assert "ccuracy" not in page + whole.printed
    assert max(map(len, whole.printed.splitlines())) <= 100
    table = pd.read_csv(whole.folder / "tables/findings.csv", index_col=0)
    for finding in FINDINGS:
        own = whole.final["classes"][finding]
        control = whole.metrics["models"]["shortcut-control"]["classes"][finding]
        shown = table.loc[finding, ["AU-ROC", "AU-PR low", "Prevalence", "Control AU-ROC"]].tolist()
        assert shown == pytest.approx(
            [own["auroc"], own["interval"]["aupr"][0], own["prevalence"], control["auroc"]]
        )
    assert "Clinical AU-ROC" in (whole.folder / "tables/findings.tex").read_text()


def test_unknown_findings_survive_a_round_trip(whole, tmp_path):
    again = Combined(whole.folder, tmp_path / "again")
    for name in ("predictions.csv", "metrics.json", "fitted.json"):
        assert (again.folder / name).read_bytes() == (whole.folder / name).read_bytes()
    cells = ["id", "label", "unknown_findings"]
    written, given = (
        t[cells].fillna("").drop_duplicates().sort_values("id") for t in (whole.predictions, TABLE)
    )
    assert written.to_numpy().tolist() == given.to_numpy().tolist()


def test_other_spellings_of_findings_give_the_same_results(whole, tmp_path):
    labels = TABLE.label.map(lambda cell: " | ".join(reversed(cell.lower().split("|"))) or "No Finding")
    table = TABLE.assign(label=labels.where(TABLE.model == "a", TABLE.label))
    assert Combined(table, tmp_path / "out", "--no-report").metrics == whole.metrics


@pytest.mark.parametrize("method", ["search", "best", "greedy", "random-search", "stack"])
def test_each_finding_gets_its_own_weights_and_a_rare_one_the_common_weights(tmp_path, method):
    prevalences = {"first": 0.3, "second": 0.3, "third": 0.3, "rare": 0.001}
    table = findings_study(
        {"a": [2, 2, 0.2, 0.2], "b": [0.2, 0.2, 2, 2], "c": 0.1}, prevalences, 6000, 1, 0, 2
    )
    assert 0 < known(table[(table.model == "a") & (table.split == "validation")], "rare")[0].sum() < 8
    out = Combined(table, tmp_path / "out", "--method", method, "--resamples", 0, "--no-report")
    for finding in ("first", "second", "third"):
        best = max(out.metrics["models"][model]["classes"][finding]["auroc"] for model in "ab")
        assert out.final["classes"][finding]["auroc"] > best - 0.015
    weights = np.array(out.fitted["final"]["combiners"][0]["by_finding"])
    if method == "stack":
        # The logits of calibrated and independent members add up.
        assert weights[:2] == pytest.approx(np.ones((2, 4)), abs=0.3)
    else:
        assert weights.argmax(0)[:3].tolist() == [0, 0, 1]
        # The first member knows next to nothing of the rare finding, but two of the others well.
        assert weights[0, 3] > 1 / 3


def test_test_labels_change_nothing_that_is_fitted(tmp_path):
    table = findings_study({"a": 1.5, "b": 1}, folds=1)
    blind = table.assign(label=table.label.where(table.split == "validation", ""))
    for unit in ("image", "patient"):
        first, second = (Combined(t, tmp_path / "out", "--unit", unit, "--no-report") for t in (table, blind))
        assert first.fitted == second.fitted
    assert second.final["macro_auroc"] is None
    assert "no finding can be scored" in second.text


def test_calibration_undoes_class_weights_and_overconfidence(tmp_path):
    table = findings_study({"a": 1.5}, images=16000, folds=1)
    columns, shifts = [f"p_{f}" for f in FINDINGS], -logit(list(PREVALENCES.values()))
    table[columns] = expit(2 * (logit(table[columns]) + shifts))
    out = Combined(table, tmp_path / "out", "--resamples", 0, "--no-report")
    assert out.chosen("temperature") == pytest.approx([2] * 4, abs=0.25)
    assert out.chosen("shift") == pytest.approx(-shifts, abs=0.2)
    y, p = known(out.rows(), "Nodule")
    scaled = expit(logit(p) / out.chosen("temperature")[3] + out.chosen("shift")[3])
    assert out.final["classes"]["Nodule"]["calibrated"]["log_loss"] == pytest.approx(sk.log_loss(y, scaled))
    best = max(sk.matthews_corrcoef(y, p >= cut) for cut in np.quantile(p, np.linspace(0.7, 0.99, 30)))
    assert out.final["classes"]["Nodule"]["mcc"] > best - 0.04


@pytest.mark.parametrize("positive", [[], ["--positive", "edema"]])
def test_thresholds_reach_a_wanted_specificity(tmp_path, whole, positive):
    out = Combined(TABLE, tmp_path / "out", "--specificity", 0.95, *positive)
    rows = out.rows(split="validation").query("fold == 0")
    for k, finding in enumerate(FINDINGS):
        y, p = known(rows, finding)
        if positive and finding != "Edema":
            assert out.chosen("threshold")[k] == whole.chosen("threshold")[k]
        else:
            assert 0.95 <= (p[~y] < out.chosen("threshold")[k]).mean() < 0.95 + 1 / (~y).sum()
    if positive:
        assert out.final["operating_point"]["sensitivity"] == pytest.approx(
            out.final["classes"]["Edema"]["recall"]
        )


def test_rare_and_unlabelled_findings_are_named_and_left_out(tmp_path, whole):
    def add(column, name, where):
        return TABLE[column].where(~where, TABLE[column] + "|" + name)

    table = TABLE.assign(
        label=add("label", "Hernia", TABLE.patient == 0),
        unknown_findings=add("unknown_findings", "Fracture", TABLE.patient >= 0),
        p_Hernia=TABLE.p_Nodule,
        p_Fracture=TABLE.p_Edema,
        p_Mass=0.0,
    )
    out = Combined(table, tmp_path / "out")
    assert [f for f, count in out.metrics["findings"].items() if count["too_few"]] == [
        "Hernia",
        "Fracture",
        "Mass",
    ]
    for key in ("macro_auroc", "macro_aupr", "weighted_auroc"):
        assert out.metrics["models"]["a"][key] == whole.metrics["models"]["a"][key]
        assert out.metrics["models"]["a"]["interval"][key] == whole.metrics["models"]["a"]["interval"][key]
    assert out.final["classes"]["Hernia"]["interval"]["auroc"] is None
    for words in ("over 4 of 7 findings", "Hernia (1 positive patient)", "has a label for them: Fracture"):
        assert words in out.text
    assert "too few positives for the folds" in (out.folder / "report.html").read_text()
    for figure in (out.folder / "figures").iterdir():
        assert "nan" not in figure.read_text()


def test_two_hundred_findings_stay_small(tmp_path):
    prevalences = {f"finding {k}": 0.3 * 0.98**k for k in range(200)}
    table = findings_study({"a": 1, "b": 1, "shortcut-control": 0.3}, prevalences, 600, 2).round(4)
    out = Combined(table, tmp_path / "out", "--resamples", 100)
    assert len(out.final["classes"]) == 200
    for key in ("macro_auroc", "macro_aupr", "macro_f1", "macro_precision"):
        assert out.final["interval"][key][0] < out.final[key] < out.final["interval"][key][1]
    assert (out.folder / "report.html").stat().st_size < 1e6
    assert len(out.printed.splitlines()) < 100


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE.drop(columns="p_Edema"), [], "has no column p_Edema"),
        (TABLE.assign(unknown_findings="Edema"), [], "both in the label and among the unknown"),
        (TABLE.assign(label="Edema", unknown_findings=""), [], "give --findings"),
        (TABLE, ["--unit", "visit"], "unknown unit 'visit'"),
        (TABLE, ["--positive", "flu"], "unknown positive class 'flu'"),
        (study([Member(1)]), ["--positive", "all"], "unknown positive class 'all'"),
    ],
)
def test_a_doubtful_table_of_findings_is_refused(tmp_path, table, options, message):
    done = consilium("combine", save(table, tmp_path / "t.csv"), "-o", tmp_path / "out", *options, status=2)
    assert message in done.stderr


def test_one_finding_and_one_finding_an_image_are_read(tmp_path):
    one = Combined(findings_study({"a": 2}, {"Edema": 0.2}, unknown=0), tmp_path / "one")
    assert one.final["macro_auroc"] == one.final["classes"]["Edema"]["auroc"] > 0.85
    told = Combined(study([Member(2)]), tmp_path / "told", "--findings")
    assert Combined(told.folder, tmp_path / "again").metrics["findings"] == told.metrics["findings"]


@pytest.mark.parametrize(("unit", "keys"), [("patient", ["patient"]), ("study", ["patient", "study"])])
def test_a_unit_of_findings_is_the_mean_of_its_images_with_any_of_their_findings(tmp_path, whole, unit, keys):
    out = Combined(TABLE, tmp_path / "out", "--unit", unit, "--specificity", 0.9)
    assert out.predictions.equals(whole.predictions)
    assert (out.metrics["images"], out.metrics["units"]) == (1500, len(TABLE.groupby(keys)))

    def units(split, fold, finding):
        rows = TABLE[(TABLE.model == "a") & (TABLE.split == split) & (TABLE.fold == fold)]
        rows = rows.assign(
            y=rows.label.str.contains(finding), hidden=rows.unknown_findings.str.contains(finding)
        )
        means = rows.groupby(keys).agg(y=("y", "any"), hidden=("hidden", "any"), p=(f"p_{finding}", "mean"))
        means = means[means.y | ~means.hidden]
        return means.y.to_numpy(), means.p.to_numpy()

    for k, finding in enumerate(FINDINGS):
        expected = np.mean([sk.roc_auc_score(*units("test", fold, finding)) for fold in range(3)])
        assert out.metrics["models"]["a"]["classes"][finding]["auroc"] == pytest.approx(expected)
        y, p = units("validation", 0, finding)
        cut = out.chosen("threshold", "a", kind="unit_calibrations")[k]
        assert 0.9 - 1e-9 <= (p[~y] < cut).mean() < 0.9 + 1 / (~y).sum()
    assert "disagree in their labels" in out.text


def test_a_patient_with_two_classes_is_scored_once_for_each(tmp_path):
    table = study([Member(1), Member(0.5)], folds=2)
    table["patient"] = table.id.str[:-5]
    out = Combined(table, tmp_path / "out", "--unit", "patient", "--positive", "covid")
    rows = table[(table.model == "m0") & (table.split == "test")]
    means = rows.groupby(["fold", "patient", "label"])[["p_covid", "p_normal", "p_pneumonia"]].mean()
    right = means.idxmax(axis=1).str[2:] == means.index.get_level_values("label")
    assert out.metrics["models"]["m0"]["accuracy"] == pytest.approx(right.groupby("fold").mean().mean())
    assert (out.metrics["images"], out.metrics["units"], out.metrics["patients"]) == (240, len(means), 24)
    assert "The images of 24 test patients disagree" in out.text
    assert Combined(out.folder, tmp_path / "again").final == out.final


@pytest.mark.parametrize("table", [TABLE, study([Member(2), Member(1)]).replace({"m1": "clinical-baseline"})])
def test_a_clinical_baseline_stands_beside_the_headline_or_alone(tmp_path, table):
    beside = Combined(table, tmp_path / "beside")
    assert "clinical-baseline" not in beside.final["members"]
    assert beside.metrics["baselines"]["clinical-baseline"]["macro_auroc"]["p"] < 0.001
    assert "Clinical baseline, " in (beside.folder / "report.html").read_text()
    alone = Combined(table[table.model == "clinical-baseline"], tmp_path / "alone")
    assert alone.final["macro_auroc"] == beside.metrics["models"]["clinical-baseline"]["macro_auroc"]
    assert alone.metrics["baselines"] == {}
    assert "which sees no image" in alone.text


SEEDS = """
[split]
folds = 2
[report]
shortcut_control = false
grad_cam = 0
[member.net]
backbone = "resnet18"
weights = "none"
freeze = "backbone"
size = 32
epochs = 1
seeds = [1, 2]
[ensemble.final]
method = "stack"
"""


def test_seeds_of_findings_are_spread_and_their_stack_exports(tmp_path):
    words = write_set(tmp_path / "set", *readings(80, 0), DRAWN)
    (tmp_path / "study.toml").write_text(SEEDS)
    consilium("run", tmp_path / "study.toml", "--data", *words, "--findings", "all", "-o", tmp_path / "run")
    metrics = json.loads((tmp_path / "run/metrics.json").read_text())
    spread = metrics["seeds"]["net"]
    areas = [metrics["models"][name]["macro_auroc"] for name in spread["models"]]
    assert spread["sd"]["macro_auroc"] == pytest.approx(np.std(areas, ddof=1))
    assert "Macro AU-PR" in read_rows(tmp_path / "run/tables/seeds.csv")[0]

    consilium("export", tmp_path / "run", "-o", tmp_path / "bundle", "--onnx")
    printed = consilium("predict", tmp_path / "run", words[0], "--precision", "fp32").stdout
    grey = np.stack([np.asarray(Image.open(path), np.float32) for path in sorted(words[0].iterdir())])
    session = onnxruntime.InferenceSession(tmp_path / "bundle/model.onnx")
    expected = pd.read_csv(io.StringIO(printed)).filter(regex="^p_")
    np.testing.assert_allclose(session.run(None, {"image": grey[:, None] / 255})[0], expected, atol=1e-4)
