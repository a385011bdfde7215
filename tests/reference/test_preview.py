"""`consilium preview`."""

import numpy as np
from lab import stamps
from PIL import Image
from support import consilium


def test_preview_shows_images_as_stored_and_as_augmented(lab, tmp_path):
    consilium("preview", lab.store, "-o", tmp_path / "stored")
    flips = ("--set", "train.size=64", "--set", "train.augment={hflip=true}")
    consilium("preview", lab.store, "-o", tmp_path / "seen", "--study", lab.study, *flips)
    flipped = []
    for path in lab.images.rglob("*.png"):
        name = f"{path.relative_to(lab.images)}.png"
        image, seen = np.asarray(Image.open(path)), np.asarray(Image.open(tmp_path / "seen" / name))
        assert np.array_equal(np.asarray(Image.open(tmp_path / "stored" / name)), image)
        flipped.append(np.array_equal(seen, image[:, ::-1]))
        assert flipped[-1] or np.array_equal(seen, image)
    assert 10 <= sum(flipped) <= 32


def test_preview_keeps_out_of_the_images_folder(lab):
    before = stamps(lab.images)
    for words in [], ["--study", lab.study]:
        message = consilium("preview", lab.store, "-o", lab.images, *words, status=2).stderr
        assert "images themselves" in message
    assert stamps(lab.images) == before
