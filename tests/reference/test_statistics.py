"""Metrics, tests, calibration and ensembles, against scikit-learn and SciPy."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from simulate import CLASSES, Member, save, study
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from support import consilium

MEMBERS = [Member(2, 2), Member(1.5, 0.5), Member(1)]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def combine(table, folder, *options):
    consilium("combine", save(table, folder / "table.csv"), "-o", folder / "out", "--no-report", *options)
    predictions = pd.read_csv(folder / "out/predictions.csv", float_precision="round_trip")
    return json.loads((folder / "out/metrics.json").read_text()), predictions


def arrays(table, model, fold=None, split="test"):
    rows = table[(table.model == model) & (table.split == split)]
    rows = (rows if fold is None else rows[rows.fold == fold]).sort_values("id")
    classes = [name[2:] for name in table.columns if name.startswith("p_")]
    return rows.label.map(classes.index).to_numpy(), rows.filter(like="p_").to_numpy()


def calibration_error(truth, probability):
    bins = np.clip(np.ceil(probability * 15) - 1, 0, 14).astype(int)
    return np.abs(np.bincount(bins, probability - truth)).sum() / len(truth)


def binary_metrics(truth, guess, p):
    both, nan = 0 < truth.sum() < len(truth), np.nan
    return {
        "precision": sk.precision_score(truth, guess, zero_division=nan),
        "recall": sk.recall_score(truth, guess, zero_division=nan),
        "specificity": sk.recall_score(~truth, ~guess, zero_division=nan),
        "f1": sk.f1_score(truth, guess, zero_division=nan),
        "jaccard": sk.jaccard_score(truth, guess) if (truth | guess).any() else nan,
        "mcc": sk.matthews_corrcoef(truth, guess) if both else nan,
        "auroc": sk.roc_auc_score(truth, p) if both else nan,
        "aupr": sk.average_precision_score(truth, p) if truth.any() else nan,
        "log_loss": sk.log_loss(truth, p, labels=[False, True]),
        "brier": sk.brier_score_loss(truth, p, pos_label=True, labels=[False, True]),
        "ece": calibration_error(truth, p),
    }


def reference_metrics(y, p):
    """Whole-problem metrics by name, and the classes' as (class, name)."""
    labels, guess = np.arange(p.shape[1]), p.argmax(1)
    truth, guessed = y[:, None] == labels, guess[:, None] == labels
    by_class = pd.DataFrame(binary_metrics(truth[:, k], guessed[:, k], p[:, k]) for k in labels)
    expected = {
        "accuracy": sk.accuracy_score(y, guess),
        "balanced_accuracy": sk.balanced_accuracy_score(y, guess),
        "mcc": sk.matthews_corrcoef(y, guess),
        "log_loss": sk.log_loss(y, p, labels=labels),
        "brier": sk.brier_score_loss(y, p, labels=labels),
        "ece": calibration_error(y == guess, p.max(1)),
    }
    for name, value in binary_metrics(truth.ravel(), guessed.ravel(), p.ravel()).items():
        defined = by_class[name].dropna()
        expected[f"micro_{name}"] = value
        expected[f"macro_{name}"] = defined.mean()
        expected[f"weighted_{name}"] = np.average(defined, weights=truth.sum(0)[defined.index])
        expected.update({(k, name): by_class[name][k] for k in labels})
    for average in ("micro", "macro", "weighted"):
        expected[f"{average}_f1"] = sk.f1_score(y, guess, average=average)
        expected[f"{average}_precision"] = sk.precision_score(y, guess, average=average, zero_division=0)
    return expected


def awkward(kind):
    classes = ("a", "b") if kind == "two classes" else CLASSES
    table = study(MEMBERS[:2], folds=2, classes=classes)
    columns = [f"p_{name}" for name in classes]
    if kind == "ties and zeros":
        table[columns] = np.random.default_rng(0).multinomial(4, table[columns].to_numpy() * (1 - 1e-12)) / 4
    if kind == "near certainty":
        table[columns] = special.softmax(3 * np.log(table[columns]), axis=1)
    if kind in ("never predicted", "absent and never predicted"):
        table[columns] = special.softmax(np.log(table[columns]) - [np.inf, 0, 0], axis=1)
    if kind.startswith("absent"):
        table = table[(table.label != "covid") | ((table.fold == 1) & (kind == "absent in a fold"))]
    return table, classes


@pytest.mark.parametrize(
    "kind",
    [
        "plain",
        "two classes",
        "ties and zeros",
        "near certainty",
        "never predicted",
        "absent",
        "absent in a fold",
        "absent and never predicted",
    ],
)
def test_every_metric_matches_scikit_learn(tmp_path, kind):
    table, classes = awkward(kind)
    results, predictions = combine(table, tmp_path, "--resamples", 0)
    for model, source in (("m0", table), ("final", predictions)):
        folds = pd.DataFrame(reference_metrics(*arrays(source, model, fold)) for fold in (0, 1))
        assert len(folds.columns) == 39 + 11 * len(classes)
        found = results["models"][model]
        for key, values in folds.items():
            part, name = (found, key) if isinstance(key, str) else (found["classes"][classes[key[0]]], key[1])
            for ours, theirs in ((part[name], values.mean()), (part["sd"][name], values.std())):
                assert ours == (None if np.isnan(theirs) else pytest.approx(theirs, abs=1e-8)), (model, key)
        y, p = arrays(source, model)
        assert found["confusion"] == sk.confusion_matrix(y, p.argmax(1), labels=range(len(classes))).tolist()


def test_intervals_and_paired_tests_match_a_bootstrap_of_patients_in_scipy(tmp_path):
    table = study(MEMBERS, folds=1, test=600).sort_values(["model", "id"])
    copies = [table.assign(id=table.id + str(copy), patient=table.id) for copy in range(3)]
    results, predictions = combine(pd.concat(copies), tmp_path, "--resamples", 10000, "--against", "m1")
    right = {}
    for model in ("m0", "m1", "m2", "final"):
        y, p = arrays(predictions[predictions.id.str.endswith("0")], model)
        right[model] = (p.argmax(1) == y).astype(float)

    def bootstrap(values):
        return stats.bootstrap((values,), np.mean, method="percentile", rng=0)

    interval = bootstrap(right["m0"]).confidence_interval
    assert results["models"]["m0"]["interval"]["accuracy"] == pytest.approx(interval, abs=0.002)
    for model, comparison in results["comparisons"].items():
        gains, found = right[model] - right["m1"], comparison["accuracy"]
        resampled = bootstrap(gains)
        assert found["difference"] == pytest.approx(gains.mean())
        assert found["interval"] == pytest.approx(resampled.confidence_interval, abs=0.004)
        z = abs(gains.mean()) / resampled.standard_error
        assert stats.norm.isf(found["p"] / 2) == pytest.approx(z, rel=0.03)
    family = sorted(
        (one["accuracy"]["p"], one["accuracy"]["p_holm"]) for one in results["comparisons"].values()
    )
    raw, adjusted = np.transpose(family)
    np.testing.assert_allclose(adjusted, np.minimum(1, np.maximum.accumulate(raw * [3, 2, 1])))


@pytest.mark.parametrize(
    ("name", "area"), [("auroc", sk.roc_auc_score), ("aupr", sk.average_precision_score)]
)
def test_intervals_of_micro_areas_match_a_bootstrap_in_scipy(tmp_path, name, area):
    table = study(MEMBERS[:1], folds=1, test=300)
    found = combine(table, tmp_path, "--resamples", 10000)[0]["models"]["m0"]["interval"][f"micro_{name}"]
    y, p = arrays(table, "m0")

    def micro(rows):
        return area(np.eye(3)[y[rows]].ravel(), p[rows].ravel())

    expected = stats.bootstrap((np.arange(300),), micro, n_resamples=1000, method="percentile", rng=0)
    assert found == pytest.approx(expected.confidence_interval, abs=0.3 * expected.standard_error)


def test_the_reference_is_each_folds_best_on_validation_and_the_t_test_matches_scipy(tmp_path):
    table = study([Member(3), Member(1)], folds=2)
    swap = (table.fold == 1) & (table.split == "validation")
    table.loc[swap, "model"] = table.model[swap].map({"m0": "m1", "m1": "m0"})
    results, predictions = combine(table, tmp_path)
    found = results["comparisons"]["final"]
    assert found["reference"] == ["m0", "m1"]

    def of_truth(models):
        folds = [arrays(predictions, model, fold) for fold, model in enumerate(models)]
        return np.concatenate([p[np.arange(len(y)), y] for y, p in folds])

    expected = stats.ttest_ind(of_truth(["final"] * 2), of_truth(["m0", "m1"]), alternative="greater")
    assert (found["t_test"]["t"], found["t_test"]["p"]) == pytest.approx(tuple(expected), abs=1e-9)


def test_temperature_and_threshold_are_fitted_on_validation(tmp_path):
    table = study(MEMBERS, folds=1, validation=400)
    results, _ = combine(table, tmp_path, "--positive", "NORMAL", "--specificity", 0.9)
    for model in ("m0", "m1"):
        found, fold = results["models"][model], results["models"][model]["folds"][0]
        (y, p), (test_y, test_p) = arrays(table, model, split="validation"), arrays(table, model)

        def loss(temperature, y=y, p=p):
            return sk.log_loss(y, special.softmax(np.log(p) / temperature, axis=1))

        best = optimize.minimize_scalar(loss, bounds=(0.1, 10)).x
        assert fold["temperature"] == pytest.approx(best, rel=1e-3)
        assert found["calibrated"]["log_loss"] == pytest.approx(loss(best, test_y, test_p), rel=1e-3)

        false_rates, true_rates, _ = sk.roc_curve(y == 1, p[:, 1], drop_intermediate=False)
        flagged = p[:, 1] >= fold["threshold"]
        assert flagged[y != 1].mean() <= 0.1
        assert flagged[y == 1].mean() == true_rates[false_rates <= 0.1].max()
        flagged = test_p[:, 1] >= fold["threshold"]
        assert found["operating_point"]["sensitivity"] == pytest.approx(flagged[test_y == 1].mean())
        assert found["operating_point"]["npv"] == pytest.approx((test_y != 1)[~flagged].mean())


@pytest.mark.parametrize("method", ["average", "stack", "greedy", "best"])
def test_ensembles_match_their_definition(tmp_path, method):
    table = study(MEMBERS, folds=1, validation=200)
    _, predictions = combine(table, tmp_path, "--method", method)
    y = arrays(table, "m0", split="validation")[0]
    fit, test = (
        np.stack([arrays(table, f"m{m}", split=s)[1] for m in range(3)]) for s in ("validation", "test")
    )
    if method == "stack":
        expected = (
            LogisticRegression(tol=1e-10, max_iter=2000).fit(np.hstack(fit), y).predict_proba(np.hstack(test))
        )
    elif method == "greedy":
        picks, rounds = [], []
        for _ in range(50):
            loss, pick = min((sk.brier_score_loss(y, fit[[*picks, m]].mean(0)), m) for m in range(3))
            picks = [*picks, pick]
            rounds.append((loss, picks))
        expected = test[min(rounds)[1]].mean(0)
    else:
        expected = test.mean(0) if method == "average" else test[(fit.argmax(2) == y).mean(1).argmax()]
    np.testing.assert_allclose(arrays(predictions, "final")[1], expected, atol=2e-4)


def test_subgroups_by_value_and_by_band(tmp_path):
    table = study(MEMBERS)
    number = pd.factorize(table.id)[0]
    table = table.assign(sex=np.array(["F", "M", ""])[number % 3], age=20 + number % 61)
    results, predictions = combine(table, tmp_path, "--by", "sex", "--by", "age:40,60")
    assert list(results["subgroups"]["age"]) == ["under 40", "40 to under 60", "60 and over"]
    for column, value, chosen in (
        ("sex", "F", table.sex == "F"),
        ("sex", "(not given)", table.sex == ""),
        ("age", "40 to under 60", table.age.between(40, 59)),
    ):
        y, p = arrays(predictions[predictions.id.isin(table.id[chosen])], "final")
        found = results["subgroups"][column][value]
        assert (found["images"], found["accuracy"]) == (len(y), pytest.approx((p.argmax(1) == y).mean()))
        assert found["macro_auroc"] == pytest.approx(sk.roc_auc_score(y, p, multi_class="ovr"))
