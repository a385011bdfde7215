"""`consilium export`, against `predict`, ONNX Runtime and timm."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from lab import stamps
from safetensors.numpy import load_file
from served import numbers, pixels, predict, timm_network, train
from support import CLASSES, consilium, picture


def test_a_bundle_stands_in_for_its_run_and_holds_no_patient_data(served, tmp_path):
    bundle = tmp_path / "bundle"
    consilium("export", served.run, "-o", bundle, "--model", "forest", "--fold", 1)
    assert predict(bundle, served.new) == predict(served.run, served.new, "--model", "forest", "--fold", 1)
    message = consilium("predict", bundle, served.new, "--model", "plain", status=2).stderr
    assert "bundle of 'forest'" in message

    consilium("export", served.run, "-o", bundle)
    assert predict(bundle, served.new) == served.predicted
    assert predict(bundle, served.images / "covid" / "covid-000.png")[0]["in_training_data"] == "1"
    assert {path.name for path in (bundle / "models").iterdir()} == {"plain", "flat@1", "flat@2", "frozen"}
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
def test_export_refuses_a_member_by_name(served, tmp_path, words, named):
    message = consilium("export", served.run, "-o", tmp_path / "bundle", "--model", *words, status=2).stderr
    assert named in message
    assert not (tmp_path / "bundle").exists()


@pytest.mark.parametrize("lost", ["known-images.bin", "models/frozen"])
def test_an_incomplete_run_leaves_an_earlier_bundle_whole(lab, tmp_path, lost):
    run = lab.copy(tmp_path)
    words = "export", run, "-o", tmp_path / "bundle", "--model", "mean"
    consilium(*words)
    before = stamps(tmp_path / "bundle")
    (run / lost).rename(tmp_path / "gone")
    assert Path(lost).name in consilium(*words, status=2).stderr
    assert stamps(tmp_path / "bundle") == before


@pytest.mark.parametrize("external", [False, True])
def test_onnx_runtime_matches_predict(served, tmp_path, external):
    words = ["--external-above", 1] if external else []
    consilium("export", served.run, "-o", tmp_path / "made", "--onnx", *words)
    bundle = (tmp_path / "made").rename(tmp_path / "moved")
    assert (bundle / "model.onnx.data").exists() == external
    assert ((bundle / "model.onnx").stat().st_size < 2**20) == external
    session = onnxruntime.InferenceSession(bundle / "model.onnx")
    np.testing.assert_allclose(
        session.run(["probabilities"], {"image": pixels(served.new)})[0], numbers(served.predicted), atol=1e-4
    )
    assert session.get_modelmeta().custom_metadata_map["classes"] == ",".join(CLASSES)
    once = sum(array.nbytes for file in bundle.rglob("*.safetensors") for array in load_file(file).values())
    assert sum(file.stat().st_size for file in bundle.glob("model.onnx*")) < 1.01 * once


def test_a_bundle_holds_each_tensor_once(served, tmp_path):
    """`plain` and `flat` freeze one backbone to different depths, and `flat` has two snapshots."""
    consilium("export", served.run, "-o", tmp_path / "all")
    files = list((tmp_path / "all").rglob("*.safetensors"))
    kernels = [array.tobytes() for file in files for array in load_file(file).values() if array.ndim == 4]
    # ResNet-18 has 20 convolutions, of which `plain` trains the last two in each of two folds.
    assert len(set(kernels)) == len(kernels) == 20 + 2 * 2

    consilium("export", served.run, "-o", tmp_path / "one", "--model", "plain", "--fold", 1)
    parts = json.loads((tmp_path / "all" / "bundle.json").read_text())["parts"]
    (part,) = (part for part in parts if (part["model"], part["fold"]) == ("plain", 1))
    tensors = load_file(tmp_path / "all" / part["file"])
    for shared in part["shared"]:
        tensors |= {
            shared["prefix"] + name: array
            for name, array in load_file(tmp_path / "all" / shared["file"]).items()
        }
    np.testing.assert_equal(tensors, load_file(tmp_path / "one" / part["file"]))


@pytest.mark.slow
def test_onnx_runtime_matches_predict_on_every_kind_of_layer(tmp_path):
    study = """
    split = { folds = 1, validation = 0.25 }
    run.precision = "fp32"
    train = { size = [96, 96], epochs = 1, lr = 1e-5, weights = "none", freeze = "backbone" }
    member.nasnet = { backbone = "nasnetalarge", size = [70, 70] }
    member.inception = { backbone = "inception_resnet_v2", head = { pool = "max" } }
    member.fused = { backbone = ["xception", "vgg16", "densenet121"], fusion = "sum", projection = 8 }
    ensemble.mean = { members = ["nasnet", "inception", "fused"], method = "average" }
    """
    run, _ = train(tmp_path, study)
    flat = tmp_path / "flat"
    flat.mkdir()
    for member, side in ("nasnet", 70), ("inception", 96), ("fused", 96):
        for number in range(3):
            picture(number, number, (side, side)).save(flat / f"{number}.png")
        consilium("export", run, "-o", tmp_path / "bundle", "--onnx", "--model", member)
        session = onnxruntime.InferenceSession(tmp_path / "bundle" / "model.onnx")
        (got,) = session.run(None, {"image": pixels(flat)})
        expected = numbers(predict(run, flat, "--model", member))
        np.testing.assert_allclose(np.log(got + 1e-9), np.log(expected + 1e-9), atol=1e-3, err_msg=member)
        assert np.ptp(expected, axis=0).max() > 1e-4, member
    consilium("export", run, "-o", tmp_path / "bundle", "--onnx", "--model", "mean")
    inputs = onnxruntime.InferenceSession(tmp_path / "bundle" / "model.onnx").get_inputs()
    assert {each.name for each in inputs} == {"image_70x70", "image_96x96"}


def test_timm_loads_a_bundles_network(served, tmp_path):
    network, normalised = timm_network(served.run, tmp_path / "bundle")
    expected = network(normalised(pixels(served.new))).softmax(1).detach()
    np.testing.assert_allclose(numbers(predict(tmp_path / "bundle", served.new)), expected, atol=1e-4)
