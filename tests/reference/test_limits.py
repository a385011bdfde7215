"""Studies past a limit are refused before they train, those at it stay small, and users' names stay text."""

import csv
import re

import numpy as np
import pytest
from lab import SMALL, metrics
from support import PROGRAM, consilium, picture, read_rows, run, write_class_folders

KNN = '[member.knn]\nkind = "knn"\nsize = 8\n'
HUGE = ["member.net.size=[4096,4096]", "member.net.freeze=none", "member.net.backbone=vgg16"]


def test_a_study_that_cannot_fit_in_memory_is_refused_before_any_work(lab, tmp_path):
    # Its maps take over 15 GB an image.
    settings = [*HUGE, "member.net.batch=1000", "member.net.augment.copies=99", "run.device=cpu"]
    message = lab.run(tmp_path / "run", settings=settings, status=2).stderr
    assert re.search(
        r"member net needs at least \d+\.\d GB of memory.*lower its size \(4096 x 4096\)", message
    )
    assert not (tmp_path / "run").exists()
    assert "would be refused" in lab.run(tmp_path / "run", "--dry-run", settings=settings).stderr


def test_a_worker_that_runs_out_of_memory_says_so_plainly(lab, tmp_path):
    words = lab.study, "--data", lab.store, "-o", tmp_path, "-n", 1, "--no-report", "--device", "cpu"
    large = "--set=member.net.size=[1024,1024]", "--set=member.net.freeze=none", "--set=member.net.batch=8"
    done = run("prlimit", f"--data={2**30}", PROGRAM, "run", *words, *large, status=1)
    assert "ran out of memory; use fewer workers" in done.stderr
    assert "frame #" not in done.stderr + (tmp_path / "events.jsonl").read_text()


def test_too_many_classes_are_refused_before_any_training(tmp_path):
    images = write_class_folders(tmp_path / "images", 1, [f"c{k}" for k in range(201)], size=(32, 32))
    message = consilium("run", "quick", "--data", images, "-o", tmp_path / "run", status=2).stderr
    assert "201 classes" in message and "the limit is 200" in message


def test_the_report_on_200_classes_grows_with_the_rows_and_not_with_the_matrix(tmp_path):
    random, names = np.random.default_rng(0), [f"c{k}" for k in range(200)]
    with (tmp_path / "table.csv").open("w") as file:
        table = csv.writer(file)
        table.writerow(["model", "split", "id", "label", *(f"p_{name}" for name in names)])
        for row in range(1000):
            split = "validation" if row < 400 else "test"
            table.writerow(["m", split, row, names[row % 200], *random.dirichlet(np.ones(200))])
    consilium("combine", tmp_path / "table.csv", "-o", tmp_path / "out")
    cells = np.count_nonzero(metrics(tmp_path / "out")["final"]["confusion"])
    assert (tmp_path / "out/figures/confusion.svg").read_text().count("<title>") == cells
    assert (tmp_path / "out/report.html").stat().st_size < 2e6


def cells_of(text):
    return {cell for row in csv.reader(text.splitlines()) for cell in row}


def test_no_table_holds_a_formula_and_each_is_read_back(tmp_path):
    classes, images = ["=SUM(A1)", "@b"], tmp_path / "images"
    images.mkdir()
    ids = [f"{'=+-@'[i % 4]}{i}+10.png" for i in range(24)]
    rows = [[name, classes[i % 2], "=F" if i % 3 else "+M"] for i, name in enumerate(ids)]
    for i, name in enumerate(ids):
        picture(i % 2, i).save(images / name)
    with (tmp_path / "labels.csv").open("w") as file:
        csv.writer(file).writerows([["image", "label", "=sex"], *rows])
    study = (
        '[member.net]\nbackbone = "resnet18"\nweights = "none"\nfreeze = "backbone"\nsize = 32\nepochs = 1\n'
    )
    (tmp_path / "study.toml").write_text(f'{SMALL}{KNN}{study}[member.one]\nkind = "knn"\npositive = "@b"\n')
    consilium("ingest", "images", "-o", "store", "--labels", "labels.csv", "--keep", "=sex", cwd=tmp_path)
    consilium("run", "study.toml", "--data", "store", "-o", "run", "-n", 1, cwd=tmp_path)
    consilium("predict", "run", "images", "-o", "new.csv", cwd=tmp_path)
    explained = consilium("explain", "run", "images", "-o", "heat", "--model", "net", cwd=tmp_path).stdout
    (tmp_path / "explained.csv").write_text(explained)
    picture(0, 99).save(images / "=new.png")
    (tmp_path / "labels.csv").write_text((tmp_path / "labels.csv").read_text() + "=new.png,@b,=F\n")
    consilium("evaluate", "run", "--data", "images", "--labels", "labels.csv", "-o", "new", cwd=tmp_path)
    (tmp_path / "labels.csv").unlink()

    tables = list(tmp_path.rglob("*.csv"))
    assert {"predictions", "auxiliary", "splits", "images", "left-out", "classes"} < {
        path.stem for path in tables
    }
    for path in tables:
        risky = {cell for cell in cells_of(path.read_text()) if cell.lstrip().startswith(tuple("=+-@"))}
        assert all(re.fullmatch(r"-[\d.]+(e-\d+)?", cell) for cell in risky), path
    assert {row["id"] for row in read_rows(tmp_path / "new.csv")} == {f"'{name}" for name in ids}

    consilium("combine", "run", "-o", "again", cwd=tmp_path)
    for name in ("predictions.csv", "auxiliary.csv", "images.csv"):
        texts = [
            sorted(
                [cell for cell in row.values() if not cell[0].isdigit()] for row in read_rows(folder / name)
            )
            for folder in (tmp_path / "again", tmp_path / "run")
        ]
        assert texts[0] == texts[1]
    words = "study.toml", "--data", "store", "-o", "run", "--dry-run", "--set", "split.from=run/splits.csv"
    assert "8 fits, 8 of them finished" in consilium("run", *words, cwd=tmp_path).stdout


@pytest.mark.parametrize(
    "command", ["run", "combine", "predict", "explain", "evaluate", "export", "preview", "audit"]
)
def test_an_output_that_cannot_be_written_is_bad_input(lab, tmp_path, command):
    words = {
        "run": [lab.study, "--data", lab.store],
        "predict": [lab.first, lab.images],
        "explain": [lab.first, lab.images, "--model", "mean"],
        "evaluate": [lab.first, "--data", lab.store],
        "export": [lab.first, "--model", "mean"],
        "preview": [lab.store],
        "audit": [lab.store],
    }.get(command, [lab.first])
    (tmp_path / "file").touch()
    assert (
        "name another with -o" in consilium(command, *words, "-o", tmp_path / "file" / "out", status=2).stderr
    )
