"""The manual's command for each public set, on a miniature with that set's folders, names and columns.

Each function writes a set into the current folder, and returns each image's class, split and patient. The
class None means that the image is left out.
"""

import gzip
import re
import shlex
from collections import Counter
from pathlib import Path

import pytest
from sets import csv_text, write, write_dicom
from stores import ingest
from support import DATA, ROOT

MANUAL = (ROOT / "docs/data.md").read_text().replace("\\\n", "")
FILMS = range(12)
CHEXPERT_FINDINGS = "No Finding,Enlarged Cardiomediastinum,Cardiomegaly,Pneumonia,Support Devices"
CLASSES = "Normal", "Pneumonia", None


def save(name, header, rows):
    text = csv_text(header, rows).encode()
    Path(name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)


def flags(label):
    return {
        "Normal": [1.0, "", "", "", 1.0],
        "Pneumonia": ["", 0.0, 1.0, 1.0, ""],
        None: ["", "", 1.0, -1.0, ""],
    }[label]


def hex_id(number):
    return f"{(number + 5) ** 23 % 16**32:032x}"


def nih():
    images = {
        f"images_00{n // 6 + 1}/images/{n // 2 + 1:08}_{n % 2:03}.png": (
            CLASSES[n % 3],
            "test" if n > 7 else "train",
            n // 2,
        )
        for n in FILMS
    }
    findings = {"Normal": "No Finding", "Pneumonia": "Mass|Pneumonia", None: "Mass"}
    header = "Image Index,Finding Labels,Follow-up #,Patient ID,Patient Age,Patient Gender,"
    header += "View Position,OriginalImage[Width,Height],"
    save(
        "Data_Entry_2017.csv",
        header,
        [
            (Path(name).name, findings[label], 0, patient + 1, 50, "M", "PA", 2500, 2048, "")
            for name, (label, _, patient) in images.items()
        ],
    )
    for file, part in ("train_val_list.txt", "train"), ("test_list.txt", "test"):
        Path(file).write_text("\n".join(Path(name).name for name in images if images[name][1] == part))
    write(Path("nih"), *images)
    return images


def chexpert():
    images, rows = {}, {"train": [], "valid": []}
    for n in FILMS:
        part, side = "valid" if n > 7 else "train", "Lateral" if n == 3 else "Frontal"
        name = f"{part}/patient{n // 2:05}/study{n % 2 + 1}/view1_{side.lower()}.jpg"
        images[name] = None if n == 3 else CLASSES[n % 3], "validation" if n > 7 else part, n // 2
        rows[part].append((f"CheXpert-v1.0-small/{name}", "Male", 60, side, "AP", *flags(CLASSES[n % 3])))
    for part, table in rows.items():
        save(f"{part}.csv", f"Path,Sex,Age,Frontal/Lateral,AP/PA,{CHEXPERT_FINDINGS}", table)
    write(Path("CheXpert-v1.0-small"), *images)
    return images


def mimic():
    images, studies, metadata, splits = {}, {}, [], []
    for n in range(24):
        subject, study, name = (
            10_000_032 + n // 4 * 1_000_001,
            50_414_267 + n // 2,
            "-".join(re.findall(".{8}", hex_id(n))),
        )
        label, split = CLASSES[n // 2 % 3], ["train", "validate", "test"][n // 8]
        path = f"p{subject // 10**6}/p{subject}/s{study}/{name}.jpg"
        images[path] = None if n % 2 else label, split.replace("validate", "validation"), subject
        studies[study] = subject, study, *flags(label)
        metadata.append(
            (name, subject, study, "CHEST (PA AND LAT)", ["PA", "LATERAL"][n % 2], 3056, 2544, 21800506)
        )
        splits.append((name, study, subject, split))
    save("mimic-cxr-2.0.0-chexpert.csv.gz", f"subject_id,study_id,{CHEXPERT_FINDINGS}", studies.values())
    save(
        "mimic-cxr-2.0.0-metadata.csv.gz",
        "dicom_id,subject_id,study_id,PerformedProcedureStepDescription,ViewPosition,Rows,Columns,StudyDate",
        metadata,
    )
    save("mimic-cxr-2.0.0-split.csv.gz", "dicom_id,study_id,subject_id,split", splits)
    write(Path("files"), *images)
    return images


def padchest():
    images, rows = {}, []
    lists = {"Normal": ["normal"], "Pneumonia": ["infiltrates", " pneumonia"], None: ["atypical pneumonia"]}
    for n in FILMS:
        study, label = int(hex_id(n), 16), CLASSES[n % 3]
        images[f"{n % 4}/{study}_k{n}dq.png"] = label, "", n // 2
        rows.append(
            (
                n,
                f"{study}_k{n}dq.png",
                n % 4,
                20140915,
                study,
                10**37 + n // 2,
                1930.0,
                "F",
                "POSTEROANTERIOR",
                "PA",
                "sin hallazg",
                lists[label],
                ["loc right"],
            )
        )
    header = ",ImageID,ImageDir,StudyDate_DICOM,StudyID,PatientID,PatientBirth,PatientSex_DICOM,"
    header += "ViewPosition_DICOM,Projection,Report,Labels,Localizations"
    save("PADCHEST_chest_x_ray_images_labels_160K_01.02.19.csv.gz", header, rows)
    write(Path("padchest"), *images)
    return images


def vindr():
    images, rows = {}, {"train": [], "test": []}
    reads = ["No finding"] * 3, ["Nodule/Mass", "Cardiomegaly", "No finding"], ["ILD", "Nodule/Mass"]
    for n in FILMS:
        part = "test" if n > 7 else "train"
        images[f"{part}/{hex_id(n)}.dicom"] = "Cardiomegaly" if n % 3 == 1 else "Other", part, n
        write_dicom(Path(f"vindr/{part}/{hex_id(n)}.dicom"), PatientSex="O")
        rows[part] += [
            (hex_id(n), *[f"R{r}"] * (part == "train"), name, 1, 2, 3, r)
            for r, name in enumerate(reads[n % 3])
        ]
    save("annotations_train.csv", "image_id,rad_id,class_name,x_min,y_min,x_max,y_max", rows["train"])
    save("annotations_test.csv", "image_id,class_name,x_min,y_min,x_max,y_max", rows["test"])
    return images


def rsna():
    images, rows = {}, []
    classes = {
        "Normal": ["Normal"],
        "Pneumonia": ["Lung Opacity"] * 2,
        None: ["No Lung Opacity / Not Normal"],
    }
    for n in FILMS:
        name = f"stage_2_{'test' if n == 11 else 'train'}_images/{hex_id(n)}.dcm"
        images[name] = CLASSES[n % 3], "", n
        write_dicom(Path("rsna", name), Modality="CR", PatientID=hex_id(n), PatientAge="051Y")
        rows += [(hex_id(n), label) for label in classes[CLASSES[n % 3]] if n != 11]
    save("stage_2_detailed_class_info.csv", "patientId,class", rows)
    return images


def siim():
    images, rows = {}, []
    for n in FILMS:
        study, series, image = (
            f"1.2.276.0.7230010.3.1.{kind}.8323329.{n}.1517875160.9" for kind in (2, 3, 4)
        )
        images[f"{study}/{series}/{image}.dcm"] = "Pneumothorax" if n % 2 else "Normal", "", n
        write_dicom(
            Path("dicom-images-train", study, series, f"{image}.dcm"), Modality="CR", PatientID=hex_id(n)
        )
        rows += [(image, mask) for mask in ([" 557374 2 1015 8", " 9 1"] if n % 2 else [" -1"])]
    save("train-rle.csv", "ImageId, EncodedPixels", rows)
    return images


def kermany():
    images = {}
    for n in FILMS:
        part, split = [("train", "train"), ("val", "validation"), ("test", "test")][n // 4]
        images[f"{part}/NORMAL/NORMAL2-IM-{n // 2:04}-0001-000{n % 2}.jpeg"] = "NORMAL", split, n // 2
        images[f"{part}/PNEUMONIA/person{n // 2}_virus_{n}.jpeg"] = "PNEUMONIA", split, 100 + n // 2
    write(Path("chest_xray"), *images)
    return images


def shenzhen():
    images = {f"CXR_png/CHNCXR_{n:04}_{n % 2}.png": (["Normal", "TB"][n % 2], "", n) for n in FILMS}
    (write(Path("ChinaSet_AllFiles"), *images) / "ClinicalReadings").mkdir()
    Path("ChinaSet_AllFiles/ClinicalReadings/CHNCXR_0000_0.txt").write_text("male 45yrs\nnormal")
    return images


def roboflow():
    images = {}
    for number, (part, split) in enumerate([("train", "train"), ("valid", "validation"), ("test", "test")]):
        names = {f"x{number}{n // 2}_jpeg.rf.{hex_id(number * 4 + n)}.jpg": n // 2 for n in range(4)}
        images |= {f"{part}/{name}": (CLASSES[ill], split, number * 2 + ill) for name, ill in names.items()}
        write(Path("export", part), *names)
        save(
            f"export/{part}/_classes.csv",
            "filename, Normal, Pneumonia",
            [(name, f" {1 - ill}", f" {ill}") for name, ill in names.items()],
        )
    return images


def covidx():
    Path("train_COVIDx.txt").write_text("u u.png normal\n3 v.png normal\n3 w.jpg COVID-19 cohen\n")
    images = {"u.png": ("normal", "", "u"), "v.png": ("normal", "", "3"), "w.jpg": ("COVID-19", "", "3")}
    write(Path("covidx"), *images)
    return images


def hannover():
    save("data.csv", "patient_id,image_id,sex,age,projection", [("p", "u", "f", "", "pa")])
    write(Path("hannover"), "png/u.png")
    return {"png/u.png": ("COVID", "", "p")}


def manual_command(name):
    """Its words after `ingest`, without the closing `-o STORE`."""
    (line,) = [line for line in MANUAL.splitlines() if line.endswith(f" -o {name}.store")]
    return shlex.split(line)[2:-2]


@pytest.mark.parametrize(
    "miniature",
    [nih, chexpert, mimic, padchest, vindr, rsna, siim, kermany, shenzhen, roboflow, covidx, hannover],
)
def test_the_manuals_commands_read_the_public_layouts(tmp_path, monkeypatch, miniature):
    monkeypatch.chdir(tmp_path)
    images = {name: facts for name, facts in miniature().items() if facts[0]}
    store = ingest(tmp_path / "store", *manual_command(miniature.__name__))
    assert {name: (sample["label"], sample["split"]) for name, sample in store.samples.items()} == {
        name: facts[:2] for name, facts in images.items()
    }
    pairs = {(store.samples[name]["group"], patient) for name, (_, _, patient) in images.items()}
    assert len(pairs) == len(dict(pairs)) == len({patient for _, patient in pairs})


@pytest.mark.parametrize(
    ("miniature", "labels"),
    [
        (nih, {"": 4, "Mass|Pneumonia": 4, "Mass": 4}),
        (chexpert, {"Support Devices": 3, "Cardiomegaly|Pneumonia": 4, "Cardiomegaly": 4}),
        (mimic, {"Support Devices": 4, "Cardiomegaly|Pneumonia": 4, "Cardiomegaly": 4}),
        (padchest, {"": 4, "infiltrates|pneumonia": 4, "atypical pneumonia": 4}),
        (vindr, {"": 4, "Cardiomegaly|Nodule/Mass": 4, "ILD|Nodule/Mass": 4}),
    ],
)
def test_the_manuals_commands_read_the_public_findings(tmp_path, monkeypatch, miniature, labels):
    monkeypatch.chdir(tmp_path)
    images = miniature()
    store = ingest(tmp_path / "store", *manual_command(f"{miniature.__name__}-findings"))
    assert Counter(store.field("label").values()) == labels
    assert store.field("split") == {name: images[name][1] for name in store.samples}
    assert len(set(store.field("group").values())) == len({images[name][2] for name in store.samples})


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "sample", "image", "classes"),
    [
        ("nih", "nih.csv", r"^(\d+_\d+\.png)", 2),
        ("chexpert", "chexpert.csv", r"^CheXpert[^/]*/([^,]*)", 2),
        ("rsna", "rsna.csv", r"^([0-9a-f-]{36})", 2),
        ("covidx", "covidx.txt", r"^\S+ (\S+)", 3),
    ],
)
def test_the_manuals_commands_read_the_public_files(tmp_path, monkeypatch, name, sample, image, classes):
    """The sample stands for the command's first table, and the others are dropped."""
    monkeypatch.chdir(tmp_path)
    words, table = manual_command(name), DATA / "labels" / sample
    words[2] = table
    while words[3] == "--labels":
        del words[3:5]
    names = sorted(set(re.findall(image, table.read_text(), re.M)))
    if name == "rsna":
        write_dicom(Path("rsna", names.pop()))
    write(Path(words[0]), *names)
    store = ingest(tmp_path / "store", *words)
    assert len(store.classes) == classes
    assert not {"a row without a file", "a file without a row"} & set(store.left_out())
    assert all(store.field("patient").values())
