"""Nearest neighbours and the forest against scikit-learn."""

import json

import numpy as np
import pytest
import support
import zoo
from PIL import Image
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier


def our_scores(folder, images, labels, folds, **settings):
    images.tofile(folder / "images")
    spec = {
        "pixels": str(folder / "images"),
        "height": images.shape[1],
        "width": images.shape[2],
        "classes": 3,
        "labels": labels.tolist(),
        "folds": [{"train": train.tolist(), "test": test.tolist()} for train, test in folds],
        "settings": settings,
    }
    (folder / "spec.json").write_text(json.dumps(spec))
    return np.concatenate(zoo.ask("classical", folder / "spec.json")).reshape(-1, 3)


def their_scores(model, features, labels, folds):
    return np.concatenate(
        [model.fit(features[train], labels[train]).predict_proba(features[test]) for train, test in folds]
    )


def folds_of(labels, count):
    return list(StratifiedKFold(count, shuffle=True, random_state=0).split(labels, labels))


@pytest.mark.parametrize(("size", "neighbours"), [((1, 7), 1), ((67, 71), 2), ((260, 256), 5)])
def test_neighbours_are_exact(tmp_path, size, neighbours):
    random = np.random.default_rng(0)
    images, labels = random.integers(0, 256, (203, *size), np.uint8), random.integers(0, 3, 203)
    images[0], images[1] = 0, 255
    pixels, folds = images.reshape(203, -1), folds_of(labels, 2)
    counts = np.stack([np.bincount(image, minlength=256) for image in pixels])
    features = np.hstack([pixels, np.round(255 * np.log1p(counts) / np.log1p(pixels.shape[1]))])
    ours = our_scores(tmp_path, images, labels, folds, kind="knn", histogram=True, neighbours=neighbours)
    theirs = their_scores(KNeighborsClassifier(neighbours), features / 255, labels, folds)
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize(("leaf", "split"), [(1, 2), (10, 20), (2, 60)])
def test_a_large_forest_converges_to_scikit_learns(tmp_path, leaf, split):
    random = np.random.default_rng(1)
    labels = random.integers(0, 3, 300)
    images = (random.integers(0, 150, (300, 4, 5)) + labels[:, None, None] * np.arange(0, 50, 10)).astype(
        np.uint8
    )
    images[:, 0] = 0
    folds = folds_of(labels, 3)[:1]
    ours = our_scores(
        tmp_path, images, labels, folds, kind="forest", trees=5000, min_leaf=leaf, min_split=split
    )
    forest = RandomForestClassifier(1000, min_samples_leaf=leaf, min_samples_split=split, random_state=0)
    assert np.abs(ours - their_scores(forest, images.reshape(300, -1), labels, folds)).mean() < 0.012


@pytest.mark.real_data
@pytest.mark.slow
def test_the_forest_is_as_accurate_on_radiographs(tmp_path):
    paths = sorted((support.DATA / "radiography").glob("*/*.png"))
    labels = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    images = np.stack([np.asarray(Image.open(path).convert("L").resize((32, 32))) for path in paths])
    folds = folds_of(labels, 5)
    truth = labels[np.concatenate([test for _, test in folds])]
    ours = our_scores(tmp_path, images, labels, folds, kind="forest", min_leaf=10, min_split=20)
    forest = RandomForestClassifier(min_samples_leaf=10, min_samples_split=20, random_state=3)
    theirs = their_scores(forest, images.reshape(len(paths), -1), labels, folds)
    assert np.mean(ours.argmax(1) == truth) == pytest.approx(np.mean(theirs.argmax(1) == truth), abs=0.015)
