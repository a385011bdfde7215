"""Altered copies are tied into groups, and images that merely look alike are not."""

import shutil

import numpy as np
import pytest
from PIL import Image
from stores import ingest
from support import DATA


def altered(image):
    width, height = image.size
    windowed = image.point(lambda grey: 255 * min(max(grey - 20, 0) / 210, 1) ** 0.8)
    return {
        "small.png": image.resize((width // 2, height * 2 // 5), Image.Resampling.LANCZOS),
        "lossy.jpg": image,
        "window.png": windowed,
        "crop.png": image.crop((width * 0.12, height * 0.05, width * 0.92, height * 0.9)),
        "all.jpg": windowed.crop((0, height * 0.1, width * 0.85, height)).resize((200, 200)),
    }


def assert_finds_copies(tmp_path, originals):
    """One kind of copy for each image, so that no copy is found through another."""
    (tmp_path / "set/a").mkdir(parents=True)
    pairs = []
    for number, image in enumerate(originals):
        kind, copy = list(altered(image).items())[number % 5]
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


def test_every_kind_of_copy_joins_its_original_and_no_other(tmp_path):
    assert_finds_copies(tmp_path, [textured(seed) for seed in range(40)])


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
def test_copies_of_real_radiographs_are_found(tmp_path):
    paths = sorted((DATA / "radiography/Normal").iterdir())[:100]
    assert_finds_copies(tmp_path, [Image.open(path).convert("L") for path in paths])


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
