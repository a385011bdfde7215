"""`consilium run`, end to end, on tiny generated images."""

import csv
import os
import shutil
import tomllib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from lab import manifest, predictions, stamps
from PIL import Image
from safetensors.numpy import load_file, save_file
from support import CLASSES, consilium, read_rows


def test_every_image_has_one_test_prediction_from_each_model(lab):
    rows = read_rows(lab.first / "predictions.csv")
    models = {"net@1", "net@2", "knn", "mean", "final"}
    ids = {str(path.relative_to(lab.images)) for path in lab.images.rglob("*.png")}
    tested = Counter((row["model"], row["id"]) for row in rows if row["split"] == "test")
    assert tested == {(model, image): 1 for model in models for image in ids}
    sides = {(row["fold"], row["id"]): row["split"] for row in read_rows(lab.first / "splits.csv")}
    for row in rows:
        assert row["split"] == sides[row["fold"], row["id"]]
        assert row["label"] == row["id"].split("/")[0]
        assert sum(float(row[f"p_{name}"]) for name in CLASSES) == pytest.approx(1, abs=1e-4)
    assert all(model in lab.printed for model in models)


def test_probabilities_belong_to_their_rows(lab):
    """Nearest neighbours are worked out again here from the files and splits.csv."""
    run = lab.first.parent / "neighbours"
    lab.run(run, "--set", "member.net.skip=true", "--set", "member.knn={kind='knn',size=64,neighbours=3}")
    train = [row for row in read_rows(run / "splits.csv") if (row["fold"], row["split"]) == ("1", "train")]
    known = np.array([np.asarray(Image.open(lab.images / row["id"]), float) for row in train])
    rows = [row for row in read_rows(run / "predictions.csv") if (row["model"], row["fold"]) == ("knn", "1")]
    assert len(rows) > 21
    for row in rows:
        distances = ((known - np.asarray(Image.open(lab.images / row["id"]))) ** 2).sum(axis=(1, 2))
        votes = Counter(train[i]["label"] for i in np.argsort(distances)[:3])
        assert [float(row[f"p_{c}"]) for c in CLASSES] == pytest.approx(
            [votes[c] / 3 for c in CLASSES], abs=1e-4
        )


def test_the_run_folder_describes_itself_and_keeps_no_caches(lab):
    filled = tomllib.loads((lab.first / "study.toml").read_text())
    assert (filled["seed"], filled["train"]["optimizer"], filled["train"]["epochs"]) == (1, "adam", 2)
    about = manifest(lab.first)
    assert about["format_version"] == 1
    assert {"consilium", "libtorch", "hdf5", "opencv"} <= about["versions"].keys()
    assert {(fit["replicas"], fit["threads"]) for fit in about["fits"]} == {(1, 1)}
    assert all((lab.first / file).is_file() for model in about["models"] for file in model["files"])
    assert not list(lab.first.glob("*scratch*")) and not (lab.first / "report.html").exists()


def test_weights_files_of_one_name_each_have_their_hash(lab, tmp_path):
    (frozen,) = (lab.first / "models" / "frozen").iterdir()
    for name in "ab":
        (tmp_path / name).mkdir()
        save_file(load_file(frozen), tmp_path / name / "best.safetensors", {"made": name})
    files = f"member.net.weights=['{tmp_path}/a/best.safetensors','{tmp_path}/b/best.safetensors']"
    lab.run(tmp_path / "run", "-n", 1, settings=[files])
    hashes = manifest(tmp_path / "run")["hashes"]
    assert len({value for name, value in hashes.items() if name.startswith("weights")}) == 2


def test_two_workers_and_the_filled_in_study_give_the_same_bytes(lab, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    (scratch / "mine.txt").write_text("kept")
    lab.run(tmp_path / "run", "-n", 2, "--scratch", scratch, study=lab.first / "study.toml")
    assert predictions(tmp_path / "run") == predictions(lab.first)
    assert [path.name for path in scratch.iterdir()] == ["mine.txt"]


def test_a_folds_test_labels_change_none_of_its_predictions(lab, tmp_path):
    rows = [row for row in read_rows(lab.first / "splits.csv") if row["fold"] == "0"]
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        wrong = dict(zip(CLASSES, CLASSES[1:] + CLASSES[:1], strict=True))
        labels = [
            (row["id"], wrong[row["label"]] if row["split"] == "test" else row["label"]) for row in rows
        ]
        csv.writer(file).writerows([("image", "label"), *labels])
    fixed = f"split.from={lab.first / 'splits.csv'}"
    lab.run(tmp_path / "run", "-n", 1, "--labels", tmp_path / "labels.csv", "--set", fixed, data=lab.images)

    def fold_zero(run):
        return [row for row in read_rows(run / "predictions.csv") if row["fold"] == "0"]

    changed, before = fold_zero(tmp_path / "run"), fold_zero(lab.first)
    assert changed != before
    assert [{**row, "label": ""} for row in changed] == [{**row, "label": ""} for row in before]


def test_21_images_on_two_replicas_give_21_predictions(lab, tmp_path):
    lab.run(tmp_path / "run", "-n", 2, "--set", "member.net.replicas=2")

    def rows(run):
        return [row for row in read_rows(run / "predictions.csv") if row["model"] == "net@2"]

    assert Counter(row["fold"] for row in rows(tmp_path / "run") if row["split"] == "test") == {
        "0": 21,
        "1": 21,
    }
    fits = manifest(tmp_path / "run")["fits"]
    assert {fit["replicas"] for fit in fits if fit["member"] == "net"} == {2}
    alone = [float(row["p_covid"]) for row in rows(lab.first)]
    assert [float(row["p_covid"]) for row in rows(tmp_path / "run")] == pytest.approx(alone, abs=1e-2)


PARTS = """
final = "picked"
split = { folds = 1, test = 0.3, validation = 0.3 }

[train]
size = 32
epochs = 2
weights = "none"
freeze = "backbone"
augment.hflip = true

[member.swept]
backbone = "resnet18"
lr = [0.0, 0.01]
test_augment = 1

[member.staged]
backbone = "resnet18"
seeds = [1, 2]
report_at = [1]
phases = [{ epochs = 2, patience = 1 }, { epochs = 1, freeze = "layer4.0", loss = "focal" }]

[member.top]
from = ["one", "swept+lr=0.01"]

[member.one]
backbone = "resnet18"
positive = "COVID-19"

[ensemble.picked]
members = ["swept"]
method = "best"
"""


def test_sweeps_seeds_phases_and_stacked_members_combine(lab, tmp_path):
    (tmp_path / "parts.toml").write_text(PARTS)
    lab.run(tmp_path / "run", "-n", 1, "--threads", 1, study=tmp_path / "parts.toml")
    rows: dict[tuple[str, str], list[dict[str, str]]] = {}
    for row in read_rows(tmp_path / "run" / "predictions.csv"):
        rows.setdefault((row.pop("model"), row["split"]), []).append(row)
    swept = ["swept+lr=0.0", "swept+lr=0.01"]
    staged = [f"staged+seed={seed}{epoch}" for seed in (1, 2) for epoch in ("", "@epoch1")]
    assert {model for model, _ in rows} == {*swept, *staged, "top", "picked", "final"}
    assert len({str(rows[model, "test"]) for model in swept + staged}) == 6

    def right(model):
        return sum(
            max(CLASSES, key=lambda c: float(row[f"p_{c}"])) == row["label"]
            for row in rows[model, "validation"]
        )

    assert right("final") == max(map(right, swept))
    assert rows["final", "test"] in [rows[model, "test"] for model in swept]


def test_label_options_apply_to_a_store_too(lab, tmp_path):
    lab.run(tmp_path / "run", "--set", "member.net.skip=true", "--map", "covid=pneumonia")
    assert {row["label"] for row in read_rows(tmp_path / "run" / "predictions.csv")} == {
        "normal",
        "pneumonia",
    }


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--set", "train.epoch=1"], "epochs"),
        (["--set", "member.net.backbone=resnet19"], "resnet18"),
        (["--set", "train.weights=absent.safetensors"], "absent.safetensors"),
        (["--set", "train.weights=imagenet", "--weights-dir", "absent"], "absent is no folder"),
        (["--set", "split.folds=20"], "covid"),
        (["--set", "split.from=absent.csv"], "absent.csv"),
        (["--set", "data.exclude=absent.png"], "absent.png"),
        (["--set", "report.positive=tuberculosis"], "tuberculosis"),
        (["--set", "report.by=sex"], "sex"),
        (["--precision", "fp8"], "fp8"),
        (["-n", "0"], "-n"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(lab, tmp_path, words, cause):
    assert cause in lab.run(tmp_path / "run", *words, status=2).stderr
    assert not (tmp_path / "run").exists()


def test_bad_paths_images_and_devices_are_named(lab, tmp_path):
    run = tmp_path / "run"
    assert "absent.toml" in lab.run(run, study=tmp_path / "absent.toml", status=2).stderr
    assert "absent" in lab.run(run, data=tmp_path / "absent", status=2).stderr
    images = Path(shutil.copytree(lab.images, tmp_path / "images"))
    (images / "covid" / "cut.png").write_bytes(next(images.rglob("*.png")).read_bytes()[:100])
    assert "cut.png" in lab.run(run, data=images, status=2).stderr
    assert "caf%E9 is not" in lab.run(tmp_path / os.fsdecode(b"caf\xe9"), status=2).stderr
    words = ("run", lab.study, "--data", lab.store, "-o", run)
    assert "GPU" in consilium(*words, "--device", "cuda", env={"CUDA_VISIBLE_DEVICES": ""}, status=2).stderr
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    assert "resnet18" in consilium(*words, "--set", "train.weights=imagenet", env=offline, status=2).stderr
    assert "resnet18" in consilium("weights", "quick", env=offline, status=2).stderr
    assert not run.exists()

    before = stamps(images)
    assert "no run folder" in lab.run(images, status=2).stderr
    assert stamps(images) == before


def test_a_dry_run_prints_the_plan_and_writes_nothing(lab, tmp_path):
    plan = lab.run(tmp_path / "run", "--dry-run", data=lab.images).stdout
    assert all(word in plan for word in ("4 fits, 0 of them finished", "Shared", "time", "memory", "disk"))
    assert not (tmp_path / "run").exists()
    before = stamps(lab.first)
    assert "4 of them finished" in lab.run(lab.first, "--dry-run").stdout
    assert stamps(lab.first) == before
