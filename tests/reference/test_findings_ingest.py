"""`ingest --findings`: lists, columns, rows, folders and stores."""

import shutil

import pandas as pd
import pytest
from sets import csv_text, labelled, write
from stores import ingest, refusal
from support import DATA, consilium

NAMES = "a.png", "b.png", "c.png", "d.png"
EXPECTED = {"a.png": [1, 0], "b.png": [1, 1], "c.png": [0, 0], "d.png": [0, 1]}
COLUMNS = """Path,Sex,is_valid,Age,No Finding,Edema,Fracture,Mass,notes
a.png,1,0,61,,1.0,,-1.0,
b.png,0,0,1,,1.0,,1.0,
c.png,0,1,45,1.0,,,0.0,
d.png,1,1,70,,-1.0,,1.0,
"""


@pytest.mark.parametrize(
    "cells",
    [
        ["Edema", "Mass|Edema", "No Finding", "Mass"],
        ["Edema", "Edema; Mass", "normal", "Mass"],
        ["Edema", "Edema, Mass", "", "Mass"],
        ["['Edema']", "['Edema', ' Mass', '']", "[]", "['Mass']"],
        ["Edema", "edema|Mass|Edema", "No finding", "Mass"],
    ],
)
def test_a_list_in_a_cell(tmp_path, cells):
    store = labelled(
        tmp_path, NAMES, csv_text("image,labels", zip(NAMES, cells, strict=True)), "--findings", "all"
    )
    assert (store.classes, store.field("findings")) == (["Edema", "Mass"], EXPECTED)


def test_a_blank_label_is_no_label_where_others_say_no_finding(tmp_path):
    table = "image,labels\na.png,Edema\nb.png,\nc.png,No Finding\nd.png,NA\n"
    store = labelled(tmp_path, NAMES, table, "--findings", "all")
    assert store.field("findings") == {"a.png": [1], "c.png": [0]}
    assert len(store.left_out()["no label"]) == 2


@pytest.mark.parametrize(
    "table",
    [
        "image_id,rad_id,class_name\na,R1,Edema\na,R2,No finding\nb,R1,Edema\nb,R1,Mass\nb,R2,Mass\n"
        "c,R1,No finding\nd,R2,Mass\n",
        "image_id,rad_id,Edema,Mass,No finding\na,1,1,0,0\na,0,0,0,1\nb,1,\u22121.0,1,0\nb,0,1,0,0\n"
        "c,1,0,0,1\nd,0,0,1,0\n",
        "image,Edema,Mass\na,TRUE,FALSE\nb,yes,x\nc,NA,no\nd,0,1.00\n",
    ],
)
def test_a_finding_is_present_if_any_row_says_so(tmp_path, table):
    store = labelled(tmp_path, NAMES, table, "--findings", "all")
    assert (store.classes, store.field("findings")) == (["Edema", "Mass"], EXPECTED)


@pytest.mark.parametrize(("policy", "value"), [(None, -1), ("ignore", -1), ("positive", 1), ("negative", 0)])
def test_a_column_for_each_with_uncertain_and_blank_cells(tmp_path, policy, value):
    words = ["--uncertain", policy] if policy else []
    store = labelled(tmp_path, NAMES, COLUMNS, "--findings", "all", *words)
    assert store.classes == ["Edema", "Fracture", "Mass"]
    assert list(store.field("findings").values()) == [[1, 0, value], [1, 0, 1], [0, 0, 0], [value, 0, 1]]
    assert "Not taken for findings: Sex,is_valid,Age,notes." in store.output
    assert store.audit()["unknown"] == [int(value < 0), 0, int(value < 0)]


def test_a_store_takes_other_findings_and_another_policy(tmp_path):
    first = labelled(tmp_path, NAMES, COLUMNS, "--findings", "all")
    second = ingest(tmp_path / "second", first.folder, "--findings", "mass", "--uncertain", "positive")
    assert (second.classes, list(second.field("findings").values())) == (["Mass"], [[1], [1], [0], [1]])
    assert ingest(tmp_path / "same", first.folder).digest == first.digest
    assert set(ingest(tmp_path / "some", first.folder, "--where", "label=Edema").samples) == {
        "a.png",
        "b.png",
    }
    assert ingest(tmp_path / "one", first.folder, "--label", "Ill").classes == ["Ill"]


@pytest.mark.parametrize(
    ("words", "classes", "first"),
    [
        (["--findings", "mass,No Finding"], ["Mass", "No Finding"], [-1, 0]),
        (["--findings", "Sex", "--findings", "Edema"], ["Edema", "Sex"], [1, 1]),
        (["--findings", "Any", "--map", "Edema=Any", "--map", "Mass=Any"], ["Any"], [1]),
        (["--findings", "all", "--map", "Fracture="], ["Edema", "Mass"], [1, -1]),
        (["--findings", "all", "--keep", "Fracture", "--where", "Edema=1"], ["Edema", "Mass"], [1, -1]),
        (["--findings", "all", "--class", "Old:Age>60", "--class", "Wet:Edema=1"], ["Old", "Wet"], [1, 1]),
    ],
)
def test_findings_are_chosen_renamed_and_defined(tmp_path, words, classes, first):
    store = labelled(tmp_path, NAMES, COLUMNS, *words)
    assert (store.classes, store.samples["a.png"]["findings"]) == (classes, first)


@pytest.mark.parametrize(
    ("table", "words", "message"),
    [
        (COLUMNS, ["--findings", "Edema,Mas"], "'Mass'"),
        (COLUMNS, ["--findings", "Age"], "line 2: '61' in the column 'Age'"),
        (
            COLUMNS.replace(",1.0,,1.0,", ",l,,1.0,"),
            ["--findings", "all"],
            "line 3: 'l' in the column 'Edema'",
        ),
        (COLUMNS.replace("0.0", "#REF!"), ["--findings", "all"], "line 4: '#REF!' in the column 'Mass'"),
        (COLUMNS, ["--findings", ","], "--findings takes"),
        (COLUMNS, ["--findings", "all", "--uncertain", "zero"], "negative"),
        (COLUMNS, [], "--findings all"),
        ("image,label\na,Edema\nb,Mass\n", ["--findings", "Edma"], "'Edema'"),
        ("image,label\na,Edema\nb,Mass\n", ["--uncertain", "positive"], "needs --findings"),
        ("image,label\na,Edema|Mass\n", [], "--findings all"),
        ("image,label\na,No Finding\n", ["--findings", "all"], "no finding"),
        ("image,label\na," + "|".join(f"f{n}" for n in range(201)), ["--findings", "all"], "limit is 200"),
    ],
)
def test_mistakes_are_named(tmp_path, table, words, message):
    assert message in labelled(tmp_path, NAMES, table, *words, reader=refusal)


@pytest.mark.parametrize("rows", ["a,Edema|Mass\n", "a,Edema\na,Mass\n"])
def test_a_table_with_several_findings_suggests_the_option(tmp_path, rows):
    output = labelled(tmp_path, NAMES, "image,label\nb,Edema\nc,Mass\n" + rows).output
    assert "1 images have several findings. --findings all" in output


def test_class_folders_name_findings_and_copies_add_up(tmp_path):
    images = write(
        tmp_path / "set", "Edema/a.png", "Edema/b.png", "Mass/d.png", "Normal/c.png", "Normal/e.png"
    )
    shutil.copy(images / "Edema/b.png", images / "Mass")
    shutil.copy(images / "Normal/e.png", images / "Mass")
    store = ingest(tmp_path / "store", images, "--findings", "all")
    assert {name[-5:]: row for name, row in store.field("findings").items()} == EXPECTED
    assert store.left_out()["conflicting labels"] == ["Mass/e.png", "Normal/e.png"]


def test_merged_stores_say_only_what_their_sources_name(tmp_path):
    tables = {
        "one": "image,Edema,Mass\na,1,0\nb,0,-1\nc,0,1\n",
        "two": "image,label\nb,Mass\nc,Hernia\nd,Hernia\n",
    }
    stores = [labelled(tmp_path / name, NAMES, table, "--findings", "all") for name, table in tables.items()]
    merged = ingest(tmp_path / "merged", *(store.folder for store in stores))
    assert merged.classes == ["Edema", "Hernia", "Mass"]
    found = {name[-5:]: row for name, row in merged.field("findings").items()}
    assert found == {"a.png": [1, -2, 0], "b.png": [0, 0, 1], "d.png": [-2, 1, 0]}
    assert len(merged.left_out()["conflicting labels"]) == 2


def test_the_audit_counts_findings_and_warns_of_a_view_that_gives_one_away(tmp_path):
    rows = [(f"{n}.png", "AP" if n < 30 else "PA", int(n < 24), n % 2) for n in range(60)]
    table = csv_text("image,view,Edema,Mass", rows)
    store = labelled(tmp_path, [row[0] for row in rows], table, "--findings", "all")
    audit = store.audit()
    assert (audit["counts"], audit["without_findings"]) == ([24, 30], 18)
    assert audit["by_view"] == [{"name": "AP", "counts": [24, 15]}, {"name": "PA", "counts": [0, 15]}]
    assert "The view alone gives an AU-ROC of 0.92 for Edema. " in audit["warnings"][0]
    assert "Finding by view" in consilium("audit", store.folder).stdout


@pytest.mark.real_data
def test_the_public_files_are_read_as_pandas_reads_them(tmp_path):
    nih, chexpert = (pd.read_csv(DATA / "labels" / name, index_col=0) for name in ("nih.csv", "chexpert.csv"))
    for name, expected in (
        ("nih", nih["Finding Labels"].str.get_dummies()),
        ("chexpert", chexpert.iloc[:, 4:].fillna(0).astype(int)),
    ):
        images = write(tmp_path / name, *expected.index)
        words = images, "--labels", DATA / "labels" / f"{name}.csv", "--findings", "all"
        store = ingest(tmp_path / f"{name}.store", *words)
        assert store.classes == sorted(set(expected) - {"No Finding"})
        assert store.field("findings") == expected[store.classes].T.to_dict("list")
