"""`consilium predict`, against the run's own rows."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from lab import manifest, stamps
from PIL import Image
from served import COLUMNS, numbers, predict, train
from support import CLASSES, DATA, consilium, picture, read_rows


def saved_and_predicted(run: Path, images: Path, model: str, fold: int) -> tuple[np.ndarray, np.ndarray]:
    wanted = model, str(fold), "test"
    saved = [
        row
        for row in read_rows(run / "predictions.csv")
        if (row["model"], row["fold"], row["split"]) == wanted
    ]
    by_id = {row["id"]: row for row in predict(run, images, "--model", model, "--fold", fold)}
    assert saved
    return numbers(saved), numbers([by_id[row["id"]] for row in saved])


@pytest.mark.parametrize(("model", "fold"), [("final", 0), ("everything", 1), ("views", 0)])
def test_predict_reproduces_a_folds_rows(served, model, fold):
    np.testing.assert_allclose(*saved_and_predicted(served.run, served.images, model, fold), atol=1e-5)


def test_predict_reproduces_rows_at_the_default_precision(tmp_path):
    study = '[split]\nfolds = 2\n[member.net]\nbackbone = "resnet18"\nsize = [48, 48]\nepochs = 1\n'
    run, images = train(tmp_path, study + 'weights = "none"\nfreeze = "layer4.0"\n')
    np.testing.assert_allclose(*saved_and_predicted(run, images, "final", 1), atol=1e-5)
    folds = [numbers(predict(run, images / "covid", "--fold", fold)) for fold in (0, 1)]
    np.testing.assert_allclose(numbers(predict(run, images / "covid")), np.mean(folds, axis=0), atol=1e-5)


def test_the_default_is_the_mean_of_all_folds(served):
    assert list(served.predicted[0])[:5] == ["id", "prediction", *COLUMNS]
    folds = [numbers(predict(served.run, served.new, "--fold", fold)) for fold in (0, 1)]
    assert np.abs(folds[0] - folds[1]).max() > 1e-3
    np.testing.assert_allclose(numbers(served.predicted), np.mean(folds, axis=0), atol=1e-6)
    likeliest = [CLASSES[k] for k in numbers(served.predicted).argmax(1)]
    assert [row["prediction"] for row in served.predicted] == likeliest


def test_calibration_and_threshold_are_as_fitted(served, tmp_path):
    consilium("export", served.run, "-o", tmp_path / "bundle")
    fitted = json.loads((tmp_path / "bundle" / "bundle.json").read_text())
    scaled = numbers(served.predicted) ** (1 / fitted["temperature"])
    got = numbers(predict(served.run, served.new, "--calibrated"))
    np.testing.assert_allclose(got, scaled / scaled.sum(1, keepdims=True), atol=1e-5)
    above = numbers(served.predicted)[:, 0] >= fitted["threshold"]
    assert [row["above_threshold"] == "1" for row in served.predicted] == list(above)


def test_predict_flags_training_images_and_keeps_odd_names(served, tmp_path):
    known = served.images / "covid" / "covid-000.png"
    shutil.copy(known, tmp_path / 'a, "é".png')
    Image.open(known).resize((140, 180)).save(tmp_path / "b.jpg", quality=90)
    picture(0, 99).save(tmp_path / "=1+1.tiff")
    flags = {row["id"]: row["in_training_data"] for row in predict(served.run, tmp_path, "--model", "forest")}
    assert flags == {'a, "é".png': "1", "b.jpg": "1", "'=1+1.tiff": "0"}


def test_bad_images_are_all_named_and_skipped_only_on_request(served, tmp_path):
    picture(0, 1).save(tmp_path / "good.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "good.png").read_bytes()[:200])
    (tmp_path / "empty.png").touch()
    words = tmp_path, "--model", "forest"
    message = consilium("predict", served.run, *words, "-o", tmp_path / "out.csv", status=2).stderr
    assert "cut.png" in message and "empty.png" in message and "--skip-bad" in message
    assert not (tmp_path / "out.csv").exists()
    assert [row["id"] for row in predict(served.run, *words, "--skip-bad")] == ["good.png"]


def test_files_that_are_passed_over_are_counted(served, tmp_path):
    for name in ("good.png", "good_mask.png", "a.pcx", "b.pcx"):
        picture(0, 1).save(tmp_path / name)
    words = tmp_path, "--model", "forest", "-o", tmp_path / "out.csv"
    message = consilium("predict", served.run, *words).stderr
    assert "a.pcx (2 in all)" in message and "a mask: good_mask.png (1 in all)" in message


def test_more_images_than_one_batch_keep_their_order(served, tmp_path):
    files = sorted(served.new.rglob("*.png"))
    for number in range(2100):
        (tmp_path / f"{number:04}.png").write_bytes(files[number % 9].read_bytes())
    few, many = (numbers(predict(served.run, images, "--model", "knn")) for images in (served.new, tmp_path))
    np.testing.assert_array_equal(many, few[np.arange(2100) % 9])


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--model", "plian"], "plain"),
        (["--model", "covid"], "one class"),
        (["--fold", "2"], "0 to 1"),
        (["--precision", "fp8"], "bf16"),
        (["missing.png"], "missing.png"),
        (["-o", "absent/"], "not a plain file"),
    ],
)
def test_bad_usage_is_named(served, words, named):
    assert named in consilium("predict", served.run, served.new, *words, status=2).stderr


def test_an_empty_output_is_not_the_current_folder(served, tmp_path):
    for command, *words in ("export",), ("explain", served.new), ("evaluate", "--data", served.new):
        assert "-o needs" in consilium(command, served.run, *words, "-o", "", cwd=tmp_path, status=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_no_command_overwrites_a_run_or_an_image(served):
    image = served.new / "covid" / "covid-000.png"
    before = stamps(served.run) | stamps(served.new)
    for output in served.run / "predictions.csv", served.run / "fitted.json", image:
        consilium("predict", served.run, served.new, "-o", output, status=2)
    consilium("evaluate", served.run, "--data", served.new, "-o", served.run, status=2)
    consilium("export", served.run, "-o", served.run, status=2)
    consilium("export", served.run, "-o", served.new, status=2)
    assert stamps(served.run) | stamps(served.new) == before


@pytest.mark.real_data
def test_predict_reads_every_format_as_ingest_does(served, tmp_path):
    shutil.copytree(DATA / "formats" / "jpeg", tmp_path / "set")
    for name in "RG3_J2KR", "CR-MONO1-10-chest", "mlut_18.dcm":
        shutil.copy(DATA / "formats" / "dicom" / name, tmp_path / "set")
    direct = {row["id"]: row for row in predict(served.run, tmp_path / "set", "--model", "plain")}
    words = ["--data", tmp_path / "set", "--label", "covid", "--model", "plain", "--no-report"]
    consilium("evaluate", served.run, *words, "-o", tmp_path / "out")
    stored = read_rows(tmp_path / "out" / "predictions.csv")
    assert len(stored) >= 4
    np.testing.assert_allclose(numbers(stored), numbers([direct[row["id"]] for row in stored]), atol=1e-6)


def test_an_earlier_table_in_a_bundle_is_replaced(served, tmp_path):
    consilium("export", served.run, "-o", tmp_path, "--model", "forest")
    for images, count in (served.new, 9), (served.new / "covid", 3):
        consilium("predict", tmp_path, images, "-o", tmp_path / "new.csv")
        assert len(read_rows(tmp_path / "new.csv")) == count


@pytest.mark.parametrize(
    ("change", "named"),
    [({"height": 0}, "damaged"), ({"files": ["../a", "../b"]}, "damaged"), ({"height": 32}, "32 x 64")],
)
def test_an_edited_manifest_is_refused(served, tmp_path, change, named):
    consilium("export", served.run, "-o", tmp_path, "--model", "plain", "--fold", 0)
    about = manifest(tmp_path)
    about["models"] = [model | change for model in about["models"]]
    (tmp_path / "manifest.json").write_text(json.dumps(about))
    assert named in consilium("predict", tmp_path, served.new, status=2).stderr
