"""Which images `ingest` takes for one patient's."""

import re
import shlex

import numpy as np
import pytest
from PIL import Image
from sets import csv_text, labelled, write, write_dicom
from stores import ingest
from support import consilium, picture, read_rows

PATIENTS, FILMS = 12, 2
NAMES = [f"Doe^{letter}" for letter in "ABCDEFGHIJKL"]


def films(name_of):
    return [[name_of(patient, film) for film in range(FILMS)] for patient in range(PATIENTS)]


def flat(groups):
    return [name for group in groups for name in group]


def assert_groups(store, groups):
    assert sorted(map(sorted, store.groups())) == sorted(map(sorted, groups))


PATHS = {
    "NIH": lambda p, f: f"images_00{p // 4}/images/{p + 3:08}_{f:03}.png",
    "NIH through Roboflow": lambda p, f: f"{p + 3:08}_{f:03}_png.rf.{p * 7 + f:032x}.jpg",
    "CheXpert": lambda p, f: f"train/patient{p:05}/study{f + 1}/view1_frontal.jpg",
    "MIMIC": lambda p, f: f"files/p1{p % 6}/p1{p % 6}{p:06}/s5{p * 2 + f:07}/x{f}.jpg",
    "Kermany": lambda p, f: f"{'NORMAL2-' * (p % 2)}IM-{p // 2:04}-0001-000{f}.jpeg",
    "Kermany's later names": lambda p, f: f"{['BACTERIA', 'NORMAL'][p % 2]}-{p + 91}234-000{f}.jpeg",
    "Open-i": lambda p, f: f"CXR{p}_IM-{p // 3:04}-{f + 1}001.png",
    "BIDS": lambda p, f: f"sub-S0{p:04}/ses-E{f}/mod-rx/sub-S0{p:04}_ses-E{f}_cr.png",
    "a word, below a range": lambda p, f: f"patient1-50/Patient_A{p}_{f}.png",
    "a word and hex digits": lambda p, f: f"patient_3fa{p:03}c1-{f}.png",
    "dates below": lambda p, f: f"KH{p}/2020-03-{p + f + 1:02}/x.png",
    "dates above": lambda p, f: f"202003{p + f + 1:02}/{p + 70}/x.png",
    "years and months above": lambda p, f: f"{2010 + p // 2}/{f + 1:02}/{p + 51000}/x.png",
    "a date in the folder's name": lambda p, f: f"H{p:04}_2021010{f + 1}/x.png",
    "buckets": lambda p, f: f"{p // 2 + 10}/{p // 2 + 10}{p:05}/{f}.png",
    "batches": lambda p, f: f"batch {p // 2}/Q{p}/{f}.png",
    "hashes": lambda p, f: f"{(p + 1) * 2654435761:x}/{f}.png",
    "people's names": lambda p, f: f"{NAMES[p]}/study{f}/1.png",
    "a viewer's export": lambda p, f: f"K{p:03}/IM-000{f}-0001.jpg",
}


@pytest.mark.parametrize("scheme", PATHS)
def test_paths_give_patients(tmp_path, scheme):
    groups = films(PATHS[scheme])
    store = ingest(tmp_path / "store", write(tmp_path / "set", *flat(groups)), "--label", "a")
    assert_groups(store, groups)
    assert store.audit()["patients"] == PATIENTS
    assert f": {PATIENTS} for {PATIENTS * FILMS} images, such as '" in store.output


@pytest.mark.parametrize(
    "path",
    [
        "202101{p:02}_00{f}.png",
        "202101{p:02}/{f}.png",
        "{p:02}.03.2021/{f}.png",
        "{p} March 2021/{f}.png",
        "20{p:02}/{f}.png",
        "images_{p:03}/{f}.png",
        "{p:02x}/{p:02x}{f}ab.png",
    ],
)
def test_dates_batches_and_buckets_are_no_patients(tmp_path, path):
    names = flat(films(lambda p, f: path.format(p=p + 1, f=f)))
    store = ingest(tmp_path / "store", write(tmp_path / "set", *names), "--label", "a")
    assert (store.groups(), store.audit()["patients"]) == ([], 0)


def test_versions_of_one_original_are_tied_but_are_no_patient(tmp_path):
    groups = films(lambda p, f: f"a/chest{p}_jpg.rf.{p * 2 + f:032x}.jpg")
    store = ingest(tmp_path / "store", write(tmp_path / "set", *flat(groups)))
    assert_groups(store, groups)
    assert "24 of 24 images have no patient id" in store.output


def test_table_tag_and_folder_each_tie_what_the_others_part(tmp_path):
    links = [
        ("1", "t1", "patient1"),
        ("1", "t2", "patient2"),
        ("2", "t2", "patient3"),
        ("3", "t3", "patient3"),
    ]
    rows = [(f"{folder}/{n}.dcm", "a", cell) for n, (cell, _, folder) in enumerate([*links, ("4", "", "x")])]
    for (name, _, _), tag in zip(rows, [*(tag for _, tag, _ in links), "1x"], strict=True):
        write_dicom(tmp_path / "set" / name, PatientID=tag)
    store = labelled(tmp_path, [], csv_text("file,label,MRN", rows))
    assert_groups(store, [[name for name, _, _ in rows[:4]]])
    assert store.audit()["patients"] == 2


def test_one_id_at_two_sites_of_a_table_is_one_patient(tmp_path):
    table = "file,label,Participant ID,site\n1,a,079,ward\n2,a,79,clinic\n3,b,80,ward\n"
    assert_groups(labelled(tmp_path, ["1.png", "2.png", "3.png"], table), [["1.png", "2.png"]])


def test_small_folders_of_many_known_patients_are_batches(tmp_path):
    rows = [(f"{n // 14}/{n}.png", "a", n // 2) for n in range(126)]
    store = labelled(tmp_path, [row[0] for row in rows], csv_text("file,label,patient", rows))
    assert store.audit()["groups"] == 63


def test_an_id_that_everyone_has_is_none(tmp_path):
    groups = films(lambda p, f: f"a/P{p:03}/{f}.dcm")
    for name in flat(groups):
        write_dicom(tmp_path / "set" / name, PatientID="RESEARCH01")
    store = labelled(tmp_path, [], csv_text("file,label,patient", [(name, "a", 0) for name in flat(groups)]))
    assert_groups(store, groups)
    assert store.output.count("so it is taken for none") == 2


def suggestion(output):
    return shlex.split(re.search(r" give (--.*)\.$", output, re.M)[1])


def test_the_suggested_pattern_and_column_find_the_patients(tmp_path):
    groups = films(lambda p, f: f"a/KX{p}-{'pa' if f else 'lat'}.png")
    folder = write(tmp_path / "set", *flat(groups))
    assert_groups(
        ingest(tmp_path / "store", folder, *suggestion(ingest(tmp_path / "store", folder).output)), groups
    )
    rows = [(name, "a", 40 + p // 2, f"Z{p}", p * 1.5 + 0.25) for p in range(PATIENTS) for name in groups[p]]
    table = csv_text("file,label,age,Fallnummer,crp", rows)
    assert suggestion(labelled(tmp_path, [], table).output) == ["--patient-column", "Fallnummer"]


def knn_run(tmp_path, data, *options):
    (tmp_path / "study.toml").write_text('[member.knn]\nkind = "knn"\nsize = 8\nneighbours = 1\n')
    return consilium(
        "run", tmp_path / "study.toml", "--data", data, "-o", tmp_path / "run", "-n", 1, *options
    )


def test_a_run_repeats_the_warning(tmp_path):
    names = [f"{'ab'[p % 2]}/KX{p}-{f}.png" for p in range(PATIENTS) for f in range(FILMS)]
    done = knn_run(tmp_path, ingest(tmp_path / "store", write(tmp_path / "set", *names)).folder, "--dry-run")
    assert "24 of 24 images have no patient id" in done.stderr and "--patient-pattern" in done.stderr


def test_random_labels_score_at_chance_under_nih_names(tmp_path):
    """A patient's films look alike when shrunk, and share no fine detail, so only their names tie them."""
    random = np.random.default_rng(0)
    for patient, label in enumerate(random.permutation(["a", "b"] * 60)):
        (tmp_path / "set" / label).mkdir(parents=True, exist_ok=True)
        shape = np.asarray(picture(0, patient, (24, 24)))
        for film in range(3):
            pixels = (shape + random.normal(0, 25, shape.shape)).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(tmp_path / "set" / label / f"{patient:08}_{film:03}.png")

    def accuracy(*options):
        knn_run(tmp_path, tmp_path / "set", "--no-report", *options)
        rows = [row for row in read_rows(tmp_path / "run/predictions.csv") if row["split"] == "test"]
        return np.mean([(float(row["p_a"]) > 0.5) == (row["label"] == "a") for row in rows])

    # Three standard errors of 120 patients are 0.14.
    assert abs(accuracy() - 0.5) < 0.14
    assert accuracy("--patient-pattern", "none") > 0.85
