"""Folders and label files as people have them, through `ingest` and `audit`."""

import codecs
import os
import re
import signal
import subprocess
import time
import unicodedata

import h5py
import numpy as np
import pytest
from PIL import Image
from sets import labelled, write
from stores import ingest, refusal
from support import PROGRAM, ROOT, consilium, picture

MANUAL = (ROOT / "docs/data.md").read_text()


def test_litter_and_masks_are_no_samples_and_no_classes(tmp_path):
    kept = ["COVID/images/1.png", "Normal/images/1.png"]
    litter = [".ipynb_checkpoints/1.png", "__MACOSX/COVID/1.png", "COVID/._1.png", "Normal/Thumbs.db"]
    masks = ["COVID/masks/1.png", "Normal/Lung Masks/1.png", "Normal/images/1_mask.png"]
    folder = write(tmp_path / "set", *kept, *litter, *masks, "stray.png")
    (folder / "README.txt").write_text("about")
    (folder / "COVID/loop").symlink_to(folder)
    store = ingest(tmp_path / "store", folder)
    assert (list(store.samples), store.classes) == (kept, ["COVID", "Normal"])
    assert store.audit()["masks"] == len(masks)
    assert store.left_out() == {
        "no class folder": ["stray.png"],
        "not an image": ["README.txt"],
    }


def test_split_folders_are_the_split_and_spellings_merge(tmp_path):
    names = [
        "x/train/covid/1.png",
        "x/train/covid/2.png",
        "x/train/b/1.png",
        "x/Val/COVID /1.png",
        "x/test/b/1.png",
    ]
    store = ingest(tmp_path / "store", write(tmp_path / "set", *names))
    assert store.classes == ["b", "covid"]
    assert [store.samples[name]["split"] for name in names] == ["train"] * 3 + ["validation", "test"]


def test_split_folders_named_one_by_one_are_one_set(tmp_path):
    folder = write(tmp_path / "set", "train/a/patient1.png", "train/a/patient2.png", "test/a/patient1.png")
    (leak,) = ingest(tmp_path / "store", folder / "train", folder / "test").audit()["leaks"]
    assert (leak["dropped"], leak["kept"], leak["cause"]) == (
        "train/a/patient1.png",
        "test/a/patient1.png",
        "patient",
    )


def test_awkward_names_stay_intact(tmp_path):
    names = ['<script>/a, "b".png', "=1+1/é ü;.png"]
    assert ingest(tmp_path / "store", write(tmp_path / "set", *names)).classes == ["<script>", "=1+1"]
    table = 'file,label\n"a, ""b"".png",x\né ü;.png,y\n'
    assert labelled(tmp_path, names, table).field("label") == dict(zip(names, "xy", strict=True))


def test_a_name_that_is_not_utf8_gets_a_readable_id(tmp_path):
    store = ingest(tmp_path / "store", write(tmp_path / "set", os.fsdecode(b"a/caf\xe9.png")))
    assert list(store.samples) == ["a/caf%E9.png"]
    assert labelled(tmp_path, [], "file,label\ncaf%E9.png,x\n").field("label") == {"a/caf%E9.png": "x"}


def test_accents_match_however_they_are_encoded_and_ids_stay_as_the_files_are_named(tmp_path):
    names = [unicodedata.normalize("NFD", "José.png"), "Åsa.png", "Ñ.png"]
    rows = ["José.png,Neumonía,Zürich,Ü1", unicodedata.normalize("NFD", "åsa,NEUMONÍA,ZÜRICH,ü1")]
    table = "\n".join(["file,label,site,patient", *rows, "Ñ,Neumonía,Zürich,2"])
    store = labelled(tmp_path, names, table)
    assert store.field("label") == dict.fromkeys(names, "Neumonía")
    assert store.groups() == [set(names[:2])]


def test_tables_saved_in_any_way_give_one_store(tmp_path):
    names = [f"{n}.png" for n in range(4)]
    plain = "Image Index,Finding,Patient ID,Notes\n0.png,a,07,\n1.png,a,07,x\n2.png,b,8,\n3.png,b,9,café\n"
    forms = [
        plain.replace(",", ";"),
        plain.replace(",", "\t"),
        codecs.BOM_UTF8 + plain.replace("\n", "\r\n").encode(),
        plain.replace("\n", "\n\n,,,\n"),
        "Images of ward 3\nExported, as agreed, in March\n\n" + plain,
        plain.encode("cp1252"),
        plain.replace(",07,", ",7.0,").replace(".png", ""),
        plain.replace("1.png", ".\\set\\1.PNG").replace("Image Index", " image_index "),
    ]
    clean = labelled(tmp_path, names, plain)
    assert clean.groups() == [{"0.png", "1.png"}]
    assert [labelled(tmp_path, names, form).digest for form in forms] == [clean.digest] * len(forms)


def test_spellings_of_a_view_merge(tmp_path):
    table = "file,label,view\n1,a,AP supine\n2,a,ap supine\n3,a,AP_Supine.\n"
    assert set(labelled(tmp_path, ["1.png", "2.png", "3.png"], table).field("view").values()) == {"AP SUPINE"}


def test_rows_and_files_that_lack_something_are_counted(tmp_path):
    table = "file,label\n1,a\n1,A\n2,a\n2,b\n3,\n4,NA\nabsent,c\n,c\n5,a|b\n"
    store = labelled(tmp_path, [f"{n}.png" for n in range(1, 7)], table)
    assert store.field("label") == {"1.png": "a"}
    assert {reason.split(";")[0]: len(items) for reason, items in store.left_out().items()} == {
        "a row without a file": 2,
        "no label": 2,
        "a file without a row": 1,
        "conflicting labels": 1,
        "several findings": 1,
    }
    assert [conflict["item"] for conflict in store.audit()["conflicts"]] == ["2.png"]
    assert "a row without a file" in store.output and "absent" in store.output


def test_rules_define_classes_by_findings_in_a_cell(tmp_path):
    table = "file,findings\n1,Pneumonia\n2,Mass|Edema\n3,Pneumonia|Edema\n4,Mass\n"
    rules = ["--class", "P:findings=pneumonia", "--class", "E:findings=Edema"]
    store = labelled(tmp_path, [f"{n}.png" for n in range(1, 5)], table, *rules)
    assert store.field("label") == {"1.png": "P", "2.png": "E"}
    assert store.left_out() == {"matches several classes": ["line 4"], "matches no class": ["line 5"]}


def test_rules_define_classes_by_a_column_for_each_finding(tmp_path):
    table = "file;Edema;Mass;Age\n1;1,0;;30\n2;-1,0;;30\n3;;;30\n4;0;0.0;30\n5;1;1;17\n"
    rules = ["--class", "sick:Edema=1", "--class", "well:Edema=0| & Mass!=1", "--where", "age>=18"]
    store = labelled(tmp_path, [f"{n}.png" for n in range(1, 6)], table, *rules)
    assert store.field("label") == {"1.png": "sick", "3.png": "well", "4.png": "well"}


def test_options_name_map_filter_and_keep_columns(tmp_path):
    table = "pic,dx,who,Gender,proj,part\n1,viral,p,F,pa,train\n2,germ,p,M,AP,val\n"
    table += "3,x,q,F,PA,test\n4,ok,r,F,L,test\n"
    options = (
        "--image-column pic --label-column dx --patient-column who --view-column proj --split-column part"
    )
    options += " --map viral=sick --map GERM=sick --map x= --where proj=PA|AP --keep sex"
    store = labelled(tmp_path, [f"{n}.png" for n in range(1, 5)], table, *options.split())
    fields = [
        [sample[name] for name in ("label", "view", "split", "columns")] for sample in store.samples.values()
    ]
    assert fields == [["sick", "PA", "train", ["F"]], ["sick", "AP", "validation", ["M"]]]
    assert store.groups() == [{"1.png", "2.png"}]


def test_rows_match_by_path_and_folders_name_patients(tmp_path):
    names = [f"patient{p}/study{s}/view1_frontal.jpg" for p, s in ("11", "12", "21")]
    rows = [*zip(names, "abc", strict=True), ("patient3/study1/view1_frontal.jpg", "d")]
    store = labelled(tmp_path, names, "Path,label\n" + "".join(f"moved/{n},{label}\n" for n, label in rows))
    assert store.field("label") == dict(rows[:3])
    assert store.groups() == [set(names[:2])]


def test_patients_come_from_numbered_folders_or_a_pattern(tmp_path):
    folder = write(tmp_path / "set", "1/P01/x.png", "2/P01/y.png", "1/P02/x.png", "1/k-1.png", "2/k-2.png")
    assert ingest(tmp_path / "store", folder).groups() == [{"1/P01/x.png", "2/P01/y.png"}]
    assert ingest(tmp_path / "store", folder, "--patient-pattern", r"(\w)-\d").groups() == [
        {"1/k-1.png", "2/k-2.png"}
    ]


def test_a_table_names_sources_in_any_spelling(tmp_path):
    table = "file,label,hospital\n1,a,north\n2,a,North\n3,b,south\n"
    store = labelled(tmp_path, ["1.png", "2.png", "3.png"], table)
    assert store.audit()["by_source"] == [
        {"name": "North", "counts": [2, 0]},
        {"name": "south", "counts": [0, 1]},
    ]
    assert "The source alone gives the class of 100%" in store.output


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        ("file,label\nx.png,a\n", "", "line 2: 'x.png' could be one/x.png or two/x.png"),
        ("file,label\ny.png,a\n", "", "no row names an image"),
        ("p1 one/x.png a\n", "", "--header"),
        ("file,label\none/x.png,a\n", "--keep lable", "label"),
        ("file,label,split\none/x.png,a,3\n", "", "--split-column none"),
        ("file,label\none/x.png,a\n", "--where label", "needs a column, a comparison and a value"),
        ("file,label\none/x.png,a\n", "--where label=b", "every image was left out"),
        ("file,label\none/x.png,a\n", "--patient-pattern (", "not a regular expression"),
        ("file,finding,class\none/x.png,a,b\n", "", "--label-column"),
        ("file,label,label\none/x.png,a,b\n", "", "two columns are named 'label'"),
        (b"file,label\none/x.png,Neumon\xeda\n", "", "not UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(tmp_path, table, options, cause):
    assert cause in labelled(tmp_path, ["one/x.png", "two/x.png"], table, *options.split(), reader=refusal)


def test_merged_stores_equal_their_folders_read_together(tmp_path):
    folders = [write(tmp_path / name, "a/patient79-1.png", "b/patient79-2.png") for name in ("east", "west")]
    stores = [ingest(tmp_path / f"store-{folder.name}", folder).folder for folder in folders]
    merged = ingest(tmp_path / "merged", *stores)
    assert merged.digest == ingest(tmp_path / "together", *folders).digest
    assert merged.groups() == [
        {f"{f.name}/a/patient79-1.png", f"{f.name}/b/patient79-2.png"} for f in folders
    ]


def test_stores_of_two_folders_with_one_name_stay_apart(tmp_path):
    stores = []
    for site in ("east", "west"):
        (tmp_path / site / "images/a").mkdir(parents=True)
        picture(0, ord(site[0])).save(tmp_path / site / "images/a/patient79.png")
        stores.append(ingest(tmp_path / f"{site}.store", tmp_path / site / "images").folder)
    merged = ingest(tmp_path / "merged", *stores)
    assert (list(merged.field("source").values()), merged.groups()) == (["east.store", "west.store"], [])


def test_identical_images_are_one_sample_on_the_held_out_side(tmp_path):
    folder = write(tmp_path / "set", "train/a/1.png", "train/a/2.png", "train/b/3.png", "test/a/4.png")
    Image.open(folder / "train/a/1.png").save(folder / "test/a/1.bmp")
    Image.open(folder / "train/a/2.png").save(folder / "train/b/2.png")
    store = ingest(tmp_path / "store", folder)
    audit = store.audit()
    assert list(store.samples) == ["test/a/1.bmp", "test/a/4.png", "train/b/3.png"]
    assert [(leak["dropped"], leak["cause"]) for leak in audit["leaks"]] == [("train/a/1.png", "identical")]
    assert [conflict["item"] for conflict in audit["conflicts"]] == ["train/a/2.png", "train/b/2.png"]


def test_a_folder_that_is_no_store_is_never_replaced(tmp_path):
    folder = write(tmp_path / "set", "a/1.png")
    assert "no part of a store" in consilium("ingest", folder, "-o", folder, status=2).stderr
    assert (folder / "a/1.png").exists()
    assert "--label" in refusal(tmp_path / "store", folder / "a")


def test_a_killed_ingest_leaves_no_store_and_the_next_one_clears_up(tmp_path):
    (tmp_path / "set/a").mkdir(parents=True)
    picture(0, 0, (200, 200)).save(tmp_path / "x.png")
    for number in range(800):
        (tmp_path / f"set/a/{number}.png").symlink_to(tmp_path / "x.png")
    child = subprocess.Popen([PROGRAM, "ingest", tmp_path / "set", "-o", tmp_path / "out/store"])
    while child.poll() is None and not any(tmp_path.glob("out/.*/*/shard-*")):
        time.sleep(0.002)
    child.kill()
    assert child.wait() == -signal.SIGKILL
    assert "not a store" in consilium("audit", tmp_path / "out/store", status=2).stderr
    ingest(tmp_path / "out/store", write(tmp_path / "small", "a/1.png"))
    assert os.listdir(tmp_path / "out") == ["store"]


def test_a_newer_or_damaged_store_is_refused(tmp_path):
    store = ingest(tmp_path / "store", write(tmp_path / "set", "a/1.png")).folder
    with h5py.File(store / "index.h5", "r+") as index:
        index.attrs["format_version"] = 99
    assert "newer" in consilium("audit", store, status=2).stderr
    os.truncate(store / "index.h5", 500)
    assert "damaged" in consilium("audit", store, status=2).stderr


def test_an_audit_that_cannot_be_written_shows_the_option(tmp_path):
    store = ingest(tmp_path / "store", write(tmp_path / "set", "a/1.png")).folder
    assert "another file with -o" in consilium("audit", store, "-o", tmp_path / "set", status=2).stderr


def test_the_manuals_h5py_example_reads_an_image(tmp_path, monkeypatch):
    ingest(tmp_path / "store", write(tmp_path / "set", "a/1.png"))
    monkeypatch.chdir(tmp_path)
    found = {}
    exec(re.search(r"```python\n(.*?)```", MANUAL, re.S)[1], found)
    assert np.array_equal(found["image"], Image.open("set/a/1.png"))
