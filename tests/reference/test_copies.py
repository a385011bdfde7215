"""Altered copies are tied into groups, and images that merely look alike are not."""

import base64
import io
import re
import shutil

import numpy as np
import pytest
from lab import SMALL
from PIL import Image, ImageOps
from scipy import ndimage
from stores import ingest
from support import DATA, consilium, read_rows


def altered(image):
    width, height = image.size
    windowed = image.point(lambda grey: 255 * min(max(grey - 20, 0) / 210, 1) ** 0.8)
    return {
        "small.png": image.resize((width // 2, height * 2 // 5), Image.Resampling.LANCZOS),
        "lossy.jpg": image,
        "window.png": windowed,
        "equalised.png": ImageOps.equalize(image),
        "crop.png": image.crop((width * 0.12, height * 0.05, width * 0.92, height * 0.9)),
        "all.jpg": windowed.crop((0, height * 0.1, width * 0.85, height)).resize((200, 200)),
    }


def posed(image):
    side, smooth = image.width, Image.Resampling.BILINEAR
    mirrored, negative = ImageOps.mirror(image), ImageOps.invert(image)
    return {
        **{f"{way.name}.jpg": image.transpose(way) for way in Image.Transpose},
        "negative.png": negative,
        "slightly.png": image.rotate(-3, smooth),
        "jagged.png": image.rotate(20),
        "white.jpg": image.rotate(-45, smooth, fillcolor=255),
        "whole.png": image.rotate(25, smooth, expand=True),
        "reflected.png": Image.fromarray(ndimage.rotate(image, 33, reshape=False, order=1, mode="mirror")),
        "shifted.png": image.rotate(0, translate=(side // 6, -side // 10)),
        "oblong.png": image.resize((side, side * 5 // 6)).rotate(14, smooth),
        "mixed.jpg": mirrored.rotate(-17, smooth).crop((side * 0.1, 0, side, side * 0.85)).resize((224, 224)),
        "upset.jpg": negative.rotate(190, smooth, translate=(-side // 12, 0), fillcolor=128).resize(
            (180, 180)
        ),
    }


def assert_finds_copies(tmp_path, originals, alter):
    """One kind of copy for each image, so that no copy is found through another."""
    (tmp_path / "set/a").mkdir(parents=True)
    pairs = []
    for number, image in enumerate(originals):
        copies = list(alter(image).items())
        kind, copy = copies[number % len(copies)]
        image.save(tmp_path / f"set/a/{number}.png")
        copy.save(tmp_path / f"set/a/{number}-{kind}", quality=50)
        pairs.append([f"a/{number}-{kind}", f"a/{number}.png"])
    assert sorted(map(sorted, ingest(tmp_path / "store", tmp_path / "set").groups())) == sorted(pairs)


def textured(seed):
    random = np.random.default_rng(seed)
    layers = [
        strength * random.standard_normal((cells, cells)) for cells, strength in ((5, 25), (20, 9), (70, 4))
    ]
    pixels = 128 + sum(np.asarray(Image.fromarray(layer).resize((256, 256))) for layer in layers)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def breathed(image, seed):
    """As another film of one patient: the same anatomy, of which each part has moved a little."""
    moves = 1.2 * np.random.default_rng(seed).standard_normal((2, 5, 5))
    places = np.mgrid[0:256, 0:256] + ndimage.zoom(moves, (1, 256 / 5, 256 / 5))
    return Image.fromarray(ndimage.map_coordinates(image, places, mode="nearest"))


def save(folder, images):
    for name, image in images.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        image.save(folder / name)
    return folder


@pytest.mark.parametrize("alter", [altered, posed])
def test_every_kind_of_copy_joins_its_original_and_no_other(tmp_path, alter):
    assert_finds_copies(tmp_path, [textured(seed) for seed in range(40)], alter)


def test_any_number_of_copies_form_one_group(tmp_path):
    """Two crowds of near twins for each image, so that everyone's best matches lie in its own crowd."""
    random, images = np.random.default_rng(0), {}
    for seed, count in enumerate([3, 20, 150]):
        for crowd, image in enumerate([textured(seed), ImageOps.mirror(textured(seed)).rotate(30)]):
            for number in range(count):
                noisy = (image + random.normal(0, 0.5, (256, 256))).clip(0, 255).astype(np.uint8)
                images[f"a/{seed}-{crowd}-{number}.bmp"] = Image.fromarray(noisy)
    store = ingest(tmp_path / "store", save(tmp_path / "set", images))
    assert store.groups() == [{name for name in images if name[2] == seed} for seed in "012"]


def test_a_caption_on_every_image_hides_no_copy(tmp_path):
    originals, caption = [textured(seed) for seed in range(68)], textured(99).crop((0, 0, 256, 60))
    for image in originals:
        image.paste(caption, (0, 50))
    assert_finds_copies(tmp_path, originals, posed)


def test_films_between_which_a_patient_moved_are_no_copies(tmp_path):
    films = {
        f"a/{seed}-{day}.png": breathed(textured(seed), (seed, day)) for seed in range(8) for day in range(3)
    }
    assert ingest(tmp_path / "store", save(tmp_path / "set", films)).groups() == []


def test_the_audit_shows_doubtful_pairs_side_by_side(tmp_path):
    first, second = textured(0), ImageOps.invert(textured(0)).transpose(Image.Transpose.TRANSVERSE)
    images = {
        "a/<i>.png": first,
        "b/1.png": second,
        "a/2.png": textured(2),
        "a/3.png": textured(2).rotate(90),
    }
    store = ingest(tmp_path / "store", save(tmp_path / "set", images))
    [pair] = store.audit()["doubtful"]
    assert (pair["first"], pair["second"], pair["in_one_group"]) == ("a/<i>.png", "b/1.png", True)
    page = (store.folder / "audit-pairs.html").read_text()
    assert "b/1.png (b)" in page
    assert "<i>" not in page
    shown = [Image.open(io.BytesIO(base64.b64decode(text))) for text in re.findall('base64,([^"]+)', page)]
    for found, expected in zip(shown, [first, second, first], strict=True):
        assert np.abs(np.asarray(found, int) - expected)[2:-2, 2:-2].mean() < 0.5

    (tmp_path / "set/b/1.png").unlink()
    assert ingest(store.folder, tmp_path / "set").audit()["doubtful"] == []
    assert not (store.folder / "audit-pairs.html").exists()


def test_the_audit_lists_pairs_that_fall_just_short(tmp_path):
    """Ever more noise takes a copy across the threshold."""
    random, images = np.random.default_rng(0), {}
    for seed in range(30):
        noisy = textured(seed) + random.normal(0, 4 + seed / 2, (256, 256))
        images |= {
            f"a/{seed}.png": textured(seed),
            f"a/{seed}-noisy.png": Image.fromarray(noisy.clip(0, 255).astype(np.uint8)),
        }
    store = ingest(tmp_path / "store", save(tmp_path / "set", images))
    pairs = store.audit()["doubtful"]
    assert {pair["in_one_group"] for pair in pairs} == {False, True}
    for pair in pairs:
        assert pair["first"] == pair["second"].replace(".png", "-noisy.png")
        assert pair["in_one_group"] == ({pair["first"], pair["second"]} in store.groups())


def run_knn(folder, data):
    study = folder / "study.toml"
    study.write_text(SMALL + '[member.knn]\nkind = "knn"\nneighbours = 1\nsize = 16\n')
    consilium("run", study, "--data", data, "-o", folder / "run", "--no-report")
    return folder / "run"


@pytest.mark.parametrize(("originals", "copies"), [(80, 5), (24, 40)])
def test_copies_do_not_give_random_labels_away(tmp_path, originals, copies):
    random, images = np.random.default_rng(0), {}
    for seed, label in enumerate(random.permutation(["a", "b"] * (originals // 2))):
        image = textured(seed).resize((160, 160))
        for _ in range(copies):
            copy = ImageOps.mirror(image) if random.random() < 0.5 else image
            images[f"{label}/x{random.bytes(6).hex()}.bmp"] = copy.rotate(
                random.uniform(-12, 12), Image.Resampling.BILINEAR
            )
    run = run_knn(tmp_path, save(tmp_path / "set", images))
    assert len({row["group"] for row in read_rows(run / "splits.csv")}) == originals
    rows = [
        row for row in read_rows(run / "predictions.csv") if (row["model"], row["split"]) == ("knn", "test")
    ]
    # Three standard errors of guessing once for each original.
    assert np.mean([float(row["p_" + row["label"]]) > 0.5 for row in rows]) < 0.5 + 1.5 / np.sqrt(originals)


def test_predict_and_evaluate_know_every_kind_of_copy(tmp_path):
    run = run_knn(
        tmp_path,
        save(tmp_path / "set", {f"{'ab'[seed % 2]}/{seed}.png": textured(seed) for seed in range(24)}),
    )
    trained = next(row["id"] for row in read_rows(run / "splits.csv") if row["split"] == "train")
    image = Image.open(tmp_path / "set" / trained)
    copies = {f"a/{kind}": copy for kind, copy in (altered(image) | posed(image)).items()}
    new = save(
        tmp_path / "new", copies | {f"{'ab'[seed % 2]}/{seed}.png": textured(seed) for seed in range(50, 56)}
    )
    consilium("predict", run, new, "-o", tmp_path / "new.csv")
    assert {row["id"] for row in read_rows(tmp_path / "new.csv") if row["in_training_data"] == "1"} == set(
        copies
    )
    consilium("evaluate", run, "--data", new, "-o", tmp_path / "external", "--no-report")
    assert {row["id"] for row in read_rows(tmp_path / "external/left-out.csv")} == set(copies)


@pytest.mark.parametrize("side", [48, 256])
def test_a_shared_drawing_or_caption_makes_no_copies(tmp_path, side):
    (tmp_path / "set/a").mkdir(parents=True)
    random = np.random.default_rng(0)
    y, x = np.mgrid[0:side, 0:side] / side
    drawing = (
        90 + 60 * (np.hypot(x - 0.3, y - 0.5) < 0.17) + 50 * (np.abs(x - 0.7) < 0.1) + 30 * np.sin(7 * y)
    )
    for number in range(20):
        noisy = drawing + random.normal(0, 8, drawing.shape)
        captioned = np.where(
            y < 0.3, textured(99).resize((side, side)), textured(number).resize((side, side))
        )
        Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(tmp_path / f"set/a/drawing-{number}.png")
        Image.fromarray(captioned).save(tmp_path / f"set/a/caption-{number}.png")
    assert ingest(tmp_path / "store", tmp_path / "set").groups() == []


@pytest.mark.real_data
@pytest.mark.parametrize("alter", [altered, posed])
def test_copies_of_real_radiographs_are_found(tmp_path, alter):
    paths = sorted((DATA / "radiography/Normal").iterdir())[:100]
    assert_finds_copies(tmp_path, [Image.open(path).convert("L") for path in paths], alter)


@pytest.mark.real_data
def test_no_two_films_of_one_patient_are_copies(tmp_path):
    store = ingest(tmp_path / "store", DATA / "nih/images", "--label", "a", "--patient-pattern", "none")
    assert len(store.samples) > 7000
    assert store.groups() == []


@pytest.mark.real_data
def test_the_leaks_of_a_published_split_are_found(tmp_path):
    audit = ingest(tmp_path / "store", DATA / "presplit").audit()
    assert sum(pair["identical"] for pair in audit["duplicates"]) == 10
    assert [leak["dropped_split"] for leak in audit["leaks"] if leak["cause"] == "identical"] == ["train"] * 6


@pytest.mark.real_data
def test_copies_between_published_sets_are_found(tmp_path):
    shutil.copytree(DATA / "hannover/png", tmp_path / "hannover/COVID")
    shutil.copytree(DATA / "crops", tmp_path / "crops/COVID")
    groups = ingest(
        tmp_path / "store", DATA / "radiography", tmp_path / "hannover", tmp_path / "crops"
    ).groups()
    assert {"hannover/COVID/bb0e626a.png", "radiography/COVID/COVID-1642.png"} in groups
    assert sum({name.split("/")[0] for name in group} == {"hannover", "radiography"} for group in groups) >= 7
    for number in range(1, 8):
        pair = {f"crops/COVID/{path.name}" for path in (DATA / "crops").glob(f"{number}-*")}
        assert any(pair <= group for group in groups)
    # Follow-up radiographs of one patient are the hardest to tell apart, and no two classes share an image.
    assert all(sum(name.startswith("hannover") for name in group) <= 1 for group in groups)
    assert all(len({name.split("/")[1] for name in group}) == 1 for group in groups)
