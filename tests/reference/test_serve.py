"""predict, evaluate, explain and export, against the run's own rows, timm, ONNX Runtime and scikit-learn."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image
from safetensors.numpy import load_file
from support import CLASSES, DATA, consilium, picture, read_rows, write_class_folders

SIDE = 64
STUDY = f"""
final = "networks"

[split]
folds = 2
validation = 0.25

[run]
precision = "fp32"

[report]
positive = "covid"
specificity = 0.7
resamples = 100

[train]
size = [{SIDE}, {SIDE}]
epochs = 2
batch = 8
lr = 1e-4
weights = "none"
backbone = "resnet18"
freeze = "layer4.0"
augment = {{ rotate = 10, hflip = true }}

[member.plain]

[member.flat]
standardise = true
freeze = "backbone"
head = {{ pool = "flatten", batch_norm = true, hidden = [16], dropout = 0.2 }}
snapshots = 2

[member.views]
size = [40, 48]
freeze = "backbone"
test_augment = 2

[member.covid]
freeze = "backbone"
positive = "covid"

[member.knn]
kind = "knn"
size = [16, 16]

[member.forest]
kind = "forest"
size = [16, 16]
trees = 5

[ensemble.mean]
members = ["plain", "flat@1"]
method = "average"

[ensemble.vote]
members = ["plain", "flat@1", "flat@2"]
method = "vote"

[ensemble.stack]
members = ["plain", "flat@2"]
method = "stack"

[ensemble.networks]
members = ["mean", "vote", "stack"]
method = "average"

[ensemble.everything]
members = ["networks", "views", "knn", "forest"]
method = "average"
"""
COLUMNS = [f"p_{name}" for name in CLASSES]


def train(folder: Path, study: str, images: Path, *words: object) -> Path:
    (folder / "study.toml").write_text(study)
    consilium(
        "run", folder / "study.toml", "--data", images, "-o", folder / "first", "--no-report", "-n", 1, *words
    )
    return (folder / "first").rename(folder / "run")


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return write_class_folders(tmp_path_factory.mktemp("images"), 12, size=(90, 70))


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    """At the networks' size, so that the references need no resizing."""
    return write_class_folders(tmp_path_factory.mktemp("new"), 3, size=(SIDE, SIDE), seed=1)


@pytest.fixture(scope="module")
def run(tmp_path_factory, images):
    """Moved, and without its store."""
    folder = tmp_path_factory.mktemp("serve")
    consilium("ingest", images, "-o", folder / "store")
    run = train(folder, STUDY, folder / "store")
    shutil.rmtree(folder / "store")
    return run


@pytest.fixture(scope="module")
def predicted(run, new):
    return predict(run, new)


def predict(run: Path, *words: object) -> list[dict[str, str]]:
    consilium("predict", run, *words, "-o", run.parent / "out.csv")
    return read_rows(run.parent / "out.csv")


def numbers(rows: list[dict[str, str]]) -> np.ndarray:
    return np.array([[float(row[column]) for column in COLUMNS] for row in rows])


def pixels(folder: Path) -> np.ndarray:
    return np.stack(
        [np.asarray(Image.open(file), np.float32)[None] / 255 for file in sorted(folder.rglob("*.png"))]
    )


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


def timm_network(run: Path, folder: Path):
    """The member `plain` in fold 0, from a bundle, and a function from grey images to its input."""
    import timm
    import torch

    consilium("export", run, "-o", folder, "--model", "plain", "--fold", 0)
    (part,) = json.loads((folder / "bundle.json").read_text())["parts"]
    network = timm.create_model("resnet18", num_classes=3, checkpoint_path=folder / part["file"]).eval()
    mean, deviation = (
        torch.tensor(part["normalisation"][0][key]).view(3, 1, 1) for key in ("mean", "deviation")
    )
    return network, lambda grey: (torch.from_numpy(grey) - mean) / deviation


@pytest.mark.parametrize(("model", "fold"), [("final", 0), ("everything", 1), ("views", 0)])
def test_predict_reproduces_a_folds_rows(run, images, model, fold):
    np.testing.assert_allclose(*saved_and_predicted(run, images, model, fold), atol=1e-5)


def test_predict_reproduces_rows_at_the_default_precision(tmp_path, images):
    study = '[split]\nfolds = 2\n[member.net]\nbackbone = "resnet18"\nsize = [48, 48]\nepochs = 1\n'
    run = train(tmp_path, study + 'weights = "none"\nfreeze = "layer4.0"\n', images)
    np.testing.assert_allclose(*saved_and_predicted(run, images, "final", 1), atol=1e-5)
    folds = [numbers(predict(run, images / "covid", "--fold", fold)) for fold in (0, 1)]
    np.testing.assert_allclose(numbers(predict(run, images / "covid")), np.mean(folds, axis=0), atol=1e-5)


def test_the_default_is_the_mean_of_all_folds(run, new, predicted):
    assert list(predicted[0])[:5] == ["id", "prediction", *COLUMNS]
    folds = [numbers(predict(run, new, "--fold", fold)) for fold in (0, 1)]
    assert np.abs(folds[0] - folds[1]).max() > 1e-3
    np.testing.assert_allclose(numbers(predicted), np.mean(folds, axis=0), atol=1e-6)
    assert [row["prediction"] for row in predicted] == [CLASSES[k] for k in numbers(predicted).argmax(1)]


def test_calibration_and_threshold_are_as_fitted(run, new, predicted, tmp_path):
    consilium("export", run, "-o", tmp_path / "bundle")
    fitted = json.loads((tmp_path / "bundle" / "bundle.json").read_text())
    scaled = numbers(predicted) ** (1 / fitted["temperature"])
    got = numbers(predict(run, new, "--calibrated"))
    np.testing.assert_allclose(got, scaled / scaled.sum(1, keepdims=True), atol=1e-5)
    assert [row["above_threshold"] == "1" for row in predicted] == list(
        numbers(predicted)[:, 0] >= fitted["threshold"]
    )


def test_predict_flags_training_images_and_keeps_odd_names(run, images, tmp_path):
    known = images / "covid" / "covid-000.png"
    shutil.copy(known, tmp_path / 'a, "é".png')
    Image.open(known).resize((140, 180)).save(tmp_path / "b.jpg", quality=90)
    picture(0, 99).save(tmp_path / "=1+1.tiff")
    flags = {row["id"]: row["in_training_data"] for row in predict(run, tmp_path, "--model", "forest")}
    assert flags == {'a, "é".png': "1", "b.jpg": "1", "'=1+1.tiff": "0"}


def test_bad_images_are_all_named_and_skipped_only_on_request(run, tmp_path):
    picture(0, 1).save(tmp_path / "good.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "good.png").read_bytes()[:200])
    (tmp_path / "empty.png").touch()
    message = consilium(
        "predict", run, tmp_path, "-o", tmp_path / "out.csv", "--model", "forest", status=2
    ).stderr
    assert "cut.png" in message and "empty.png" in message and "--skip-bad" in message
    assert not (tmp_path / "out.csv").exists()
    assert [row["id"] for row in predict(run, tmp_path, "--skip-bad", "--model", "forest")] == ["good.png"]


def test_more_images_than_one_batch_keep_their_order(run, new, tmp_path):
    files = sorted(new.rglob("*.png"))
    for number in range(2100):
        (tmp_path / f"{number:04}.png").write_bytes(files[number % 9].read_bytes())
    few = numbers(predict(run, new, "--model", "knn"))
    np.testing.assert_array_equal(numbers(predict(run, tmp_path, "--model", "knn")), few[np.arange(2100) % 9])


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--model", "plian"], "plain"),
        (["--model", "covid"], "one class"),
        (["--fold", "2"], "0 to 1"),
        (["--precision", "fp8"], "bf16"),
        (["missing.png"], "missing.png"),
    ],
)
def test_bad_usage_is_named(run, new, tmp_path, words, named):
    assert named in consilium("predict", run, new, *words, "-o", tmp_path / "out.csv", status=2).stderr


def test_no_command_overwrites_a_run(run, new):
    before = (run / "predictions.csv").read_bytes()
    consilium("predict", run, new, "-o", run / "predictions.csv", status=2)
    consilium("evaluate", run, "--data", new, "-o", run, status=2)
    consilium("export", run, "-o", run, status=2)
    consilium("export", run, "-o", new, status=2)
    assert (run / "predictions.csv").read_bytes() == before and (run / "models").is_dir()


def test_evaluate_leaves_out_training_images_and_takes_a_set_without_a_class(
    run, images, new, predicted, tmp_path
):
    from sklearn.metrics import accuracy_score

    shutil.copytree(new / "covid", tmp_path / "set" / "COVID-19")
    shutil.copytree(new / "pneumonia", tmp_path / "set" / "pneumonia")
    shutil.copy(images / "pneumonia" / "pneumonia-001.png", tmp_path / "set" / "pneumonia" / "seen.png")
    words = ["evaluate", run, "--data", tmp_path / "set", "-o", tmp_path / "out"]
    assert "--map" in consilium(*words, status=2).stderr
    assert "1 of 7 images duplicate" in consilium(*words, "--map", "COVID-19=covid").stdout

    assert [row["id"] for row in read_rows(tmp_path / "out" / "left-out.csv")] == ["pneumonia/seen.png"]
    rows = [row for row in read_rows(tmp_path / "out" / "predictions.csv") if row["model"] == "final"]
    expected = [row for row in predicted if not row["id"].startswith("normal")]
    np.testing.assert_allclose(numbers(rows), numbers(expected), atol=1e-5)
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text())["models"]["final"]
    truth = [row["label"] for row in rows]
    assert metrics["accuracy"] == pytest.approx(
        accuracy_score(truth, [row["prediction"] for row in expected])
    )
    assert (tmp_path / "out" / "report.html").exists() and not list((tmp_path / "out").rglob("*.h5"))


def test_evaluate_refuses_the_training_set(run, images, tmp_path):
    (tmp_path / "one").mkdir()
    splits = [
        row for row in read_rows(run / "splits.csv") if row["split"] == "train" and row["label"] == "covid"
    ]
    shutil.copy(images / splits[0]["id"], tmp_path / "one")
    words = ["--data", tmp_path / "one", "--label", "covid", "-o", tmp_path / "out", "--model", "forest"]
    assert "duplicates the training data" in consilium("evaluate", run, *words, status=2).stderr


def test_a_bundle_stands_in_for_its_run_and_holds_no_patient_data(run, images, new, predicted, tmp_path):
    bundle = tmp_path / "bundle"
    consilium("export", run, "-o", bundle, "--model", "forest", "--fold", 1)
    assert predict(bundle, new) == predict(run, new, "--model", "forest", "--fold", 1)
    assert "bundle of 'forest'" in consilium("predict", bundle, new, "--model", "plain", status=2).stderr

    consilium("export", run, "-o", bundle)
    assert predict(bundle, new) == predicted
    assert predict(bundle, images / "covid" / "covid-000.png")[0]["in_training_data"] == "1"
    assert {path.name for path in (bundle / "models").iterdir()} == {"plain", "flat@1", "flat@2"}
    others = [path for path in bundle.iterdir() if path.is_file()]
    assert {path.name for path in others} == {
        "bundle.json",
        "fitted.json",
        "manifest.json",
        "known-images.bin",
    }
    assert not any(b"covid-0" in path.read_bytes() for path in others)
    assert (bundle / "known-images.bin").stat().st_size < 36 * 64


@pytest.mark.parametrize(
    ("words", "named"),
    [(["everything"], "'knn'"), (["forest", "--onnx"], "'forest'"), (["views", "--onnx"], "'views'")],
)
def test_export_refuses_a_member_by_name(run, tmp_path, words, named):
    assert named in consilium("export", run, "-o", tmp_path / "bundle", "--model", *words, status=2).stderr
    assert not (tmp_path / "bundle").exists()


@pytest.mark.parametrize("external", [False, True])
def test_onnx_runtime_matches_predict(run, new, predicted, tmp_path, external):
    consilium(
        "export", run, "-o", tmp_path / "made", "--onnx", *(["--external-above", 1] if external else [])
    )
    bundle = (tmp_path / "made").rename(tmp_path / "moved")
    assert (bundle / "model.onnx.data").exists() == external
    assert ((bundle / "model.onnx").stat().st_size < 2**20) == external
    session = onnxruntime.InferenceSession(bundle / "model.onnx")
    np.testing.assert_allclose(
        session.run(["probabilities"], {"image": pixels(new)})[0], numbers(predicted), atol=1e-4
    )
    assert session.get_modelmeta().custom_metadata_map["classes"] == ",".join(CLASSES)
    whole = sum(array.nbytes for file in bundle.rglob("*.safetensors") for array in load_file(file).values())
    assert sum(file.stat().st_size for file in bundle.glob("model.onnx*")) < whole / 2


@pytest.mark.slow
def test_onnx_runtime_matches_predict_on_every_kind_of_layer(tmp_path, images):
    study = """
    split = { folds = 1, validation = 0.25 }
    run.precision = "fp32"
    train = { size = [96, 96], epochs = 1, lr = 1e-5, weights = "none", freeze = "backbone" }
    member.nasnet = { backbone = "nasnetalarge", size = [70, 70] }
    member.inception = { backbone = "inception_resnet_v2", head = { pool = "max" } }
    member.fused = { backbone = ["xception", "vgg16", "densenet121"], fusion = "sum", projection = 8 }
    ensemble.mean = { members = ["nasnet", "inception", "fused"], method = "average" }
    """
    run = train(tmp_path, study, images)
    flat = tmp_path / "flat"
    flat.mkdir()
    for member, side in ("nasnet", 70), ("inception", 96), ("fused", 96):
        for number in range(3):
            picture(number, number, (side, side)).save(flat / f"{number}.png")
        consilium("export", run, "-o", tmp_path / "bundle", "--onnx", "--model", member)
        got = onnxruntime.InferenceSession(tmp_path / "bundle" / "model.onnx").run(
            None, {"image": pixels(flat)}
        )[0]
        expected = numbers(predict(run, flat, "--model", member))
        np.testing.assert_allclose(np.log(got + 1e-9), np.log(expected + 1e-9), atol=1e-3, err_msg=member)
        assert np.ptp(expected, axis=0).max() > 1e-4, member
    consilium("export", run, "-o", tmp_path / "bundle", "--onnx", "--model", "mean")
    inputs = onnxruntime.InferenceSession(tmp_path / "bundle" / "model.onnx").get_inputs()
    assert {each.name for each in inputs} == {"image_70x70", "image_96x96"}


def test_timm_loads_a_bundles_network(run, new, tmp_path):
    network, normalised = timm_network(run, tmp_path / "bundle")
    expected = network(normalised(pixels(new))).softmax(1).detach()
    np.testing.assert_allclose(numbers(predict(tmp_path / "bundle", new)), expected, atol=1e-4)


@pytest.mark.parametrize(("layer", "words"), [("layer4", []), ("layer2", ["--layer", "layer2"])])
def test_explain_matches_grad_cam_in_pytorch(run, new, tmp_path, layer, words):
    import torch

    network, normalised = timm_network(run, tmp_path / "bundle")
    maps = []
    network.get_submodule(layer).register_forward_hook(lambda _module, _inputs, output: maps.append(output))
    logits = network(normalised(pixels(new)))
    (gradient,) = torch.autograd.grad(logits.max(1).values.sum(), maps)
    heat = (gradient.mean((2, 3), keepdim=True) * maps[0]).sum(1, keepdim=True).relu().detach()
    heat = torch.nn.functional.avg_pool2d(torch.nn.functional.interpolate(heat, 128, mode="bilinear"), 2)[
        :, 0
    ]
    assert heat.max() > 0

    consilium("explain", tmp_path / "bundle", new, "-o", tmp_path / "out", "--maps", *words)
    for file, expected in zip(sorted(new.rglob("*.png")), heat.numpy(), strict=True):
        stem = tmp_path / "out" / file.relative_to(new)
        got = np.asarray(Image.open(f"{stem}.heat.png"), np.float32)
        np.testing.assert_allclose(got, expected * got.max() / max(expected.max(), 1e-20), atol=2)
        assert (got.max() > 200) == (expected.max() > 0)
        overlay = np.asarray(Image.open(f"{stem}.png"))
        np.testing.assert_array_equal(overlay[got == 0, 0], np.asarray(Image.open(file))[got == 0])


def test_explain_takes_ensembles_and_names_what_it_cannot_do(run, images, tmp_path):
    words = ["explain", run, images / "covid" / "covid-000.png", "-o", tmp_path]
    assert ",normal," in consilium(*words, "--model", "everything", "--class", "Normal", "--fold", 0).stdout
    with Image.open(tmp_path / "covid-000.png.png") as overlay:
        assert (overlay.mode, overlay.size) == ("RGB", (70, 90))
    assert "needs a network" in consilium(*words, "--model", "knn", status=2).stderr
    assert "layer4" in consilium(*words, "--model", "plain", "--layer", "layer44", status=2).stderr


@pytest.mark.real_data
def test_predict_reads_every_format_as_ingest_does(run, tmp_path):
    shutil.copytree(DATA / "formats" / "jpeg", tmp_path / "set")
    for name in "RG3_J2KR", "CR-MONO1-10-chest", "mlut_18.dcm":
        shutil.copy(DATA / "formats" / "dicom" / name, tmp_path / "set")
    direct = {row["id"]: row for row in predict(run, tmp_path / "set", "--model", "plain")}
    words = ["--data", tmp_path / "set", "--label", "covid", "--model", "plain", "--no-report"]
    consilium("evaluate", run, *words, "-o", tmp_path / "out")
    stored = read_rows(tmp_path / "out" / "predictions.csv")
    assert len(stored) >= 4
    np.testing.assert_allclose(numbers(stored), numbers([direct[row["id"]] for row in stored]), atol=1e-6)
