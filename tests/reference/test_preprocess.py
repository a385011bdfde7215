"""`preprocess`, and the augmentations that change greys, against NumPy and through every command."""

import json
import shutil

import numpy as np
import pytest
from lab import SMALL, Lab, stamps
from PIL import Image
from served import numbers, predict
from support import consilium, read_rows, write_class_folders
from test_predict import saved_and_predicted

SIZE = 80, 40
STUDY = f"""
final = "all"
{SMALL}
[train]
size = 64
epochs = 1
weights = "none"
backbone = "resnet18"
freeze = "backbone"

[member.plain]

[member.framed]
preprocess = {{ crop = 0.2, pad = true }}

[member.lungs]
preprocess = {{ lungs = true, equalise = "clahe" }}

[member.forest]
kind = "forest"
trees = 5
preprocess = {{ lungs = true, crop = 0.1 }}

[ensemble.all]
method = "average"

[ensemble.masked]
members = ["lungs", "forest"]
method = "average"
"""
PARTS = {"left_lung": np.s_[10:70, 4:16], "right_lung": np.s_[12:66, 24:36], "heart": np.s_[40:70, 14:28]}


def read(path):
    return np.asarray(Image.open(path))


def marked(*parts):
    mask = np.zeros(SIZE, np.uint8)
    for part in parts:
        mask[PARTS[part]] = 1
    return mask


def add_masks(folder):
    for path in list(folder.rglob("*.png")):
        for part in PARTS:
            Image.fromarray(marked(part)).save(path.with_name(f"{path.stem}_{part}_mask.png"))
    return folder


@pytest.fixture(scope="module")
def masked(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("masked"), STUDY, count=8, size=SIZE)
    lab.originals = {
        str(path.relative_to(lab.images)): read(path) for path in sorted(lab.images.rglob("*.png"))
    }
    add_masks(lab.images)
    lab.ingest()
    consilium("run", lab.study, "--data", lab.data, "-o", lab.folder / "run", "-n", 1)
    return lab


@pytest.fixture
def new(tmp_path):
    return add_masks(write_class_folders(tmp_path / "new", 2, size=SIZE, seed=1))


def previewed(lab, folder, *settings, size=SIZE):
    """Pairs of an image and what the member sees of it."""
    words = [f"--set=member.plain.{setting}" for setting in (f"size={list(size)}", *settings)]
    consilium("preview", lab.data, "-o", folder, "--study", lab.study, *words)
    return [(image, read(folder / f"{name}.png")) for name, image in lab.originals.items()]


def clahe(image):
    """Zuiderveld's method on 8 x 8 tiles with a limit of 2, with the surplus dealt out as OpenCV does."""
    height, width = (side // 8 for side in image.shape)
    tables = np.empty((8, 8, 256))
    for row, column in np.ndindex(8, 8):
        tile = image[row * height :, column * width :][:height, :width]
        counts = np.bincount(tile.ravel(), minlength=256).clip(max=max(2 * tile.size // 256, 1))
        each, rest = divmod(tile.size - counts.sum(), 256)
        counts[np.arange(0, 256, 256 // max(rest, 1))[:rest]] += 1
        tables[row, column] = np.round((counts + each).cumsum() * 255 / tile.size)
    y, x = np.indices(image.shape) / np.reshape([height, width], (2, 1, 1)) - 0.5
    return sum(
        tables[row.clip(0, 7).astype(int), column.clip(0, 7).astype(int), image]
        * (1 - abs(y - row))
        * (1 - abs(x - column))
        for row in (np.floor(y), np.floor(y) + 1)
        for column in (np.floor(x), np.floor(x) + 1)
    )


@pytest.mark.parametrize(
    ("setting", "size", "expected"),
    [
        ("crop=0.1", (64, 32), lambda image: image[8:-8, 4:-4]),
        ("pad=true", (80, 80), lambda image: np.pad(image, [(0, 0), (20, 20)])),
        ("crop=0.1,pad=true", (70, 32), lambda image: np.pad(image[8:-8, 4:-4], [(3, 3), (0, 0)])),
        ("lungs=true", SIZE, lambda image: image * marked("left_lung", "right_lung")),
        ('equalise="clahe"', SIZE, clahe),
    ],
)
def test_each_step_matches_numpy(masked, tmp_path, setting, size, expected):
    for image, seen in previewed(masked, tmp_path, f"preprocess={{{setting}}}", size=size):
        np.testing.assert_allclose(seen, expected(image), atol=0.51)


def test_predict_reproduces_the_runs_rows_from_a_bundle(masked, tmp_path):
    run = masked.folder / "run"
    saved, predicted = saved_and_predicted(run, masked.images, "final", 1)
    np.testing.assert_allclose(saved, predicted, atol=1e-5)
    consilium("export", run, "-o", tmp_path / "bundle")
    assert predict(tmp_path / "bundle", masked.images) == predict(run, masked.images)
    parts = json.loads((tmp_path / "bundle" / "bundle.json").read_text())["parts"]
    assert {part["model"] for part in parts if "preprocess" in part} == {"framed", "lungs", "forest"}


def test_nothing_outside_the_lungs_counts(masked, new):
    run = masked.folder / "run"
    before = [numbers(predict(run, new, "--model", model)) for model in ("masked", "plain")]
    for path in new.rglob("*[0-9].png"):
        Image.fromarray(np.where(marked("left_lung", "right_lung"), read(path), 255 - read(path))).save(path)
    assert np.array_equal(numbers(predict(run, new, "--model", "masked")), before[0])
    assert not np.allclose(numbers(predict(run, new, "--model", "plain")), before[1], atol=1e-4)


def test_evaluate_matches_predict(masked, new, tmp_path):
    consilium("evaluate", masked.folder / "run", "--data", new, "-o", tmp_path / "out", "--no-report")
    rows = [row for row in read_rows(tmp_path / "out" / "predictions.csv") if row["model"] == "final"]
    np.testing.assert_allclose(numbers(rows), numbers(predict(masked.folder / "run", new)), atol=1e-5)


def test_an_image_without_a_lung_mask_is_refused_by_name(masked, new, tmp_path):
    run = masked.folder / "run"
    for path in new.glob("normal/normal-001_*_lung_mask.png"):
        path.unlink()
    for words in (
        ["predict", run, new],
        ["predict", run, new / "normal" / "normal-001.png"],
        ["explain", run, new, "-o", tmp_path / "heat"],
        ["evaluate", run, "--data", new, "-o", tmp_path / "out"],
    ):
        message = consilium(*words, status=2).stderr
        assert "no lung mask" in message
        assert "normal-001.png" in message
    assert len(predict(run, new, "--skip-bad")) == 5
    assert len(predict(run, new, "--model", "framed")) == 6


def test_a_run_needs_masks_and_trains_again_only_what_other_masks_change(masked, tmp_path):
    images = shutil.copytree(masked.images, tmp_path / "images")
    run = shutil.copytree(masked.folder / "run", tmp_path / "run")
    before = set(stamps(run / "models"))
    (images / "covid" / "covid-003_left_lung_mask.png").unlink()
    masked.run(run, "-n", 1, data=images)
    assert {path.parent.name for path in set(stamps(run / "models")) - before} == {"lungs", "forest"}
    (images / "covid" / "covid-003_right_lung_mask.png").unlink()
    assert "1 of 24 images have no lung mask" in masked.run(run, data=images, status=2).stderr


def test_what_is_cropped_off_stays_cold(masked, new, tmp_path):
    consilium("explain", masked.folder / "run", new, "-o", tmp_path / "heat", "--model", "framed", "--maps")
    heat = np.max([read(path) for path in (tmp_path / "heat").rglob("*.heat.png")], axis=0)
    assert heat[17:-17, 9:-9].min() > 0
    heat[15:-15, 7:-7] = 0
    assert not heat.any()


@pytest.mark.parametrize(("model", "key"), [("framed", "preprocess.crop"), ("lungs", "preprocess.lungs")])
def test_onnx_refuses_by_name(masked, tmp_path, model, key):
    message = consilium(
        "export", masked.folder / "run", "-o", tmp_path, "--model", model, "--onnx", status=2
    ).stderr
    assert f"'{model}'" in message
    assert key in message


def test_contrast_scales_about_mid_grey(masked, tmp_path):
    factors = []
    for image, seen in previewed(masked, tmp_path, "augment.contrast=0.2"):
        unclipped = (seen > 0) & (seen < 255)
        factors.append(np.polyfit(image[unclipped], seen[unclipped], 1)[0])
        np.testing.assert_allclose(seen, (127.5 + (image - 127.5) * factors[-1]).clip(0, 255), atol=1)
    assert 0.8 <= min(factors) < 0.9 < 1.1 < max(factors) <= 1.2


def test_gamma_is_a_power(masked, tmp_path):
    powers = []
    for image, seen in previewed(masked, tmp_path, "augment.gamma=0.5"):
        bright = (image > 80) & (image < 200)
        powers.append(np.mean(np.log(seen[bright] / 255) / np.log(image[bright] / 255)))
        np.testing.assert_allclose(seen, 255 * (image / 255) ** powers[-1], atol=1)
    assert 1 / 1.5 <= min(powers) < 0.8 < 1.25 < max(powers) <= 1.5


def test_noise_is_normal_and_independent(masked, tmp_path):
    noise = [seen - image.astype(float) for image, seen in previewed(masked, tmp_path, "augment.noise=0.03")]
    weakest, *_, second, strongest = sorted(noise, key=np.std)
    assert weakest.std() < 2 < 6 < strongest.std() < 0.03 * 255 * 1.05
    assert np.mean((strongest / strongest.std()) ** 4) == pytest.approx(3, abs=0.4)
    for other in second, np.roll(strongest, 1, 0), np.roll(strongest, 1, 1):
        assert abs(np.corrcoef(strongest.ravel(), other.ravel())[0, 1]) < 0.07


def test_erase_blacks_out_a_rectangle_and_changes_no_other_draw(masked, tmp_path):
    others = "augment.rotate=20", "augment.brightness=0.02", "augment.fill=nearest"
    plain, erased = (
        previewed(masked, tmp_path / share, *others, f"augment.erase={share}") for share in ("0", "0.3")
    )
    shares = []
    for (_, before), (_, after) in zip(plain, erased, strict=True):
        changed = before != after
        assert not after[np.outer(changed.any(1), changed.any(0))].any()
        shares.append(changed.mean())
    assert min(shares) < 0.08 < 0.2 < max(shares) <= 0.3
