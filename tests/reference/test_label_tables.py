"""Label tables in the shapes that public sets and hospitals ship."""

import bz2
import gzip
import io
import lzma
import zipfile

import pytest
from sets import csv_text, labelled, write, write_dicom
from stores import ingest, refusal

FOUR = [f"{n}.png" for n in range(1, 5)]
PLAIN = "file,label,patient\n1.png,a,7\n2.png,a,7\n3.png,b & c,8\n4.png,b & c,9\n"
BY_EDEMA = "--class", "yes:finding=Edema", "--class", "no:finding!=Edema"


@pytest.mark.parametrize(
    "spell",
    [
        "|".join,
        "; ".join,
        ", ".join,
        " + ".join,
        "\n".join,
        str,
        lambda items: str(tuple(items)),
        lambda items: str(items).replace("'", '"'),
        lambda items: str(items).replace(",", ""),
        lambda items: str([[f" {item}"] for item in items]),
        lambda items: "{" + ",".join(items) + "}",
        lambda items: "c(" + str(items)[1:-1] + ")",
    ],
)
def test_a_cell_lists_findings_in_any_spelling(tmp_path, spell):
    lists = ["Edema"], ["Lung Mass", "Edema"], ["Lung Mass"], ["Lung Mass", "No Edema"]
    cells = [spell(items).replace('"', '""') for items in lists]
    table = "file,finding\n" + "".join(f'{name},"{cell}"\n' for name, cell in zip(FOUR, cells, strict=True))
    assert list(labelled(tmp_path, FOUR, table, *BY_EDEMA).field("label").values()) == [
        "yes",
        "yes",
        "no",
        "no",
    ]
    assert labelled(tmp_path, FOUR, table).field("label") == {"1.png": "Edema", "3.png": "Lung Mass"}


def test_a_comma_may_belong_to_a_class(tmp_path):
    table = csv_text(
        "file,label", [(1, "Pneumonia, viral"), (2, "Pneumonia, bacterial"), (3, "Mass (left)"), (4, "[]")]
    )
    assert labelled(tmp_path, FOUR, table).classes == [
        "Mass (left)",
        "Pneumonia, bacterial",
        "Pneumonia, viral",
    ]


def test_rules_look_at_all_rows_of_an_image(tmp_path):
    table = "file,finding,reader\n1,Mass,A\n2,Mass,A\n3,Edema,A\n1,Edema,B\n2,Nodule,B\n3,Edema,B\n4,Mass,B\n"
    assert list(labelled(tmp_path, FOUR, table, *BY_EDEMA).field("label").values()) == [
        "yes",
        "no",
        "yes",
        "no",
    ]
    first = labelled(tmp_path, FOUR, table, *BY_EDEMA, "--where", "reader=A")
    assert first.field("label") == {"1.png": "no", "2.png": "no", "3.png": "yes"}
    assert list(labelled(tmp_path, FOUR, table, "--class", "x:finding=Mass & reader=B").samples) == ["4.png"]


@pytest.mark.parametrize(
    ("path", "header", "key"),
    [
        ("p{s}/s50{s}/{f}.png", "study_id", "50{s}"),
        ("E-{s}/series/{f}.png", "Accession Number", "e{s}"),
        ("ward/x{s}/{f}.png", "path", ".\\set\\ward\\x{s}\\"),
        ("patient{s}/study1/{f}.png", "patient,study", "patient{s},study1"),
        ("000{s}/{f}.png", "patient_id", "{s}.0"),
        ("{s}/{f}.png", "patientId", "{s}"),
        ("77{s}_{f}.png", "exam_id", "77{s}"),
        ("ab{s}/cd/{f}.png", "id", "ab{s}_study"),
    ],
)
def test_a_row_names_a_study_a_folder_or_a_patient(tmp_path, path, header, key):
    labels = {path.format(s=s, f=f): f"c{s}" for s in (1, 2, 3) for f in (1, 2)}
    table = f"{header},label\n" + "".join(f"{key.format(s=s)},c{s}\n" for s in (1, 2, 3, 4))
    store = labelled(tmp_path, labels, table)
    assert store.field("label") == labels
    assert store.left_out() == {"a row without a file": ["line 5"]}


@pytest.mark.parametrize("tag", ["SOPInstanceUID", "StudyInstanceUID", "AccessionNumber", "PatientID"])
def test_a_row_names_a_dicom_tag(tmp_path, tag):
    for n in (1, 2):
        write_dicom(tmp_path / f"set/IM{n}", **{tag: f"1.2.{n + 4}"})
    store = labelled(tmp_path, [], f"{tag},label\n1.2.6,b\n1.2.5,a\n")
    assert store.field("label") == {"IM1": "a", "IM2": "b"}


def test_numbers_find_files_whose_zeros_a_spreadsheet_dropped(tmp_path):
    store = labelled(tmp_path, ["007.png", "120.png"], "image,label\n7,a\n120,b\n")
    assert store.field("label") == {"007.png": "a", "120.png": "b"}


@pytest.mark.parametrize("order", [1, -1])
def test_tables_are_joined_by_what_they_share(tmp_path, order):
    tables = {
        "people.csv": "Patient ID,Gender\n1,F\n2,M\n",
        "reports.csv": "order_code,finding\nk9,Edema\nk8,Mass\nk7,Mass\n",
        "films.csv": "file,order_code,patient_id,view\n1,k9,2,PA\n2,k9,2,L\n3,k8,2,PA\n4,k0,1,PA\n",
        "parts.csv": "image,fold\n1,train\n2,train\n3,test\n",
    }
    options = *BY_EDEMA, "--where", "view=PA", "--keep", "sex"
    store = labelled(tmp_path, FOUR, dict(list(tables.items())[::order]), *options)
    assert {
        key: [sample[name] for name in ("label", "split", "columns")] for key, sample in store.samples.items()
    } == {
        "1.png": ["yes", "train", ["M"]],
        "3.png": ["no", "test", ["M"]],
    }
    assert store.left_out()["a file without a row"] == ["4.png"]
    assert all(name in store.output for name in tables)


def test_a_study_number_that_repeats_is_joined_with_its_patient(tmp_path):
    tables = {
        "films.csv": "file,subject,study\n1,p,1\n2,p,2\n3,q,1\n",
        "reports.csv": "patient,study,label\nq,1,c\np,2,b\np,1,a\n",
    }
    assert list(labelled(tmp_path, FOUR, tables).field("label").values()) == ["a", "b", "c"]


def test_tables_for_each_split_give_it_by_their_names(tmp_path):
    tables = {"labels_train.csv": "file,label\n1,a\n2,b\n4,a\n", "Val.csv": "class;image\na;3\na;4\n"}
    store = labelled(tmp_path, FOUR, tables)
    assert list(store.field("split").values()) == ["train", "train", "validation", "validation"]
    assert [leak["dropped"] for leak in store.audit()["leaks"]] == ["4.png"]


def test_a_table_in_a_splits_folder_names_the_files_there(tmp_path):
    tables = {f"set/{part}/labels.csv": f"file,label\n1.png,{part[:2]}\n" for part in ("train", "test")}
    store = labelled(tmp_path, ["train/images/1.png", "test/images/1.png"], tables)
    assert store.field("label") == {"train/images/1.png": "tr", "test/images/1.png": "te"}


def test_tables_that_disagree_are_a_conflict(tmp_path):
    store = labelled(tmp_path, FOUR, {"one.csv": PLAIN, "two.csv": "file,label\n1,z\n2,A\n"})
    assert store.left_out() == {"conflicting labels": ["1.png"]}


def zipped(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return file.getvalue()


def xlsx(**sheets):
    """As Excel writes it: shared strings in runs, addresses, no empty cells, and sheets in another order."""
    strings, parts = [], {}

    def cell(address, value):
        if value.isdigit():
            return f'<c r="{address}"><f>0+{value}</f><v>{value}</v></c>'
        strings.append(f"<si><r><t>{value[0]}</t></r><r><t>{value[1:].replace('&', '&amp;')}</t></r></si>")
        return f'<c r="{address}" t="s"><v>{len(strings) - 1}</v></c>'

    links = '<Relationship Id="s" Type="x/sharedStrings" Target="/xl/strings.xml"/>'
    for number, (name, text) in enumerate(sheets.items()):
        rows = ""
        for line, row in enumerate(text.splitlines(), 3):
            cells = [
                cell(f"{at}{line}", value)
                for at, value in zip(["B", "D", "AA"], row.split(","), strict=False)
                if value
            ]
            rows += f'<row r="{line}">{"".join(cells)}</row>'
        parts[f"xl/worksheets/sheet{9 - number}.xml"] = (
            f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
        )
        links += f'<Relationship Id="{name}" Type="x/worksheet" Target="worksheets/sheet{9 - number}.xml"/>'
    listed = "".join(f'<x:sheet name="{name}" r:id="{name}"/>' for name in sheets)
    parts["xl/workbook.xml"] = f"<x:workbook><x:sheets>{listed}</x:sheets></x:workbook>"
    parts["xl/_rels/workbook.xml.rels"] = f"<Relationships>{links}</Relationships>"
    return zipped(parts | {"xl/strings.xml": f"<sst>{''.join(strings)}</sst>"})


def ods(text):
    rows = ""
    for row in text.replace("&", "&amp;").splitlines():
        cells = "".join(
            f"<table:table-cell><text:p>{value}</text:p></table:table-cell>" for value in row.split(",")
        )
        cells += '<table:table-cell table:number-columns-repeated="16381"/>'
        rows += f"<table:table-row>{cells}</table:table-row>"
    rows += '<table:table-row table:number-rows-repeated="1048000"><table:table-cell/></table:table-row>'
    return zipped(
        {"content.xml": f"<o:d><o:body><o:s><table:table>{rows}</table:table></o:s></o:body></o:d>"}
    )


PACKED = {
    "l.csv.gz": gzip.compress(PLAIN.encode()),
    "l.csv.bz2": bz2.compress(PLAIN.encode()),
    "l.csv.xz": lzma.compress(PLAIN.encode()),
    "l.zip": zipped({"__MACOSX/._l.csv": "\0", "données.csv": PLAIN}),
    "l.xlsx": xlsx(About="Read by two\nin March,2021", Labels=PLAIN),
    "l.ods": ods(PLAIN),
}


@pytest.mark.parametrize("name", PACKED)
def test_a_packed_table_reads_as_the_plain_one_unless_it_is_cut_short(tmp_path, name):
    assert name in labelled(tmp_path, FOUR, {name: PACKED[name][: len(PACKED[name]) // 2]}, reader=refusal)
    assert labelled(tmp_path, FOUR, {name: PACKED[name]}).digest == labelled(tmp_path, FOUR, PLAIN).digest


def test_each_sheet_is_a_table(tmp_path):
    book = xlsx(Train="file,label\n1,a\n2,b\n9,a", Test="file,label\n3,a\n4,b")
    store = labelled(tmp_path, FOUR, {"l.xlsx": book})
    assert list(store.field("split").values()) == ["train", "train", "test", "test"]
    assert store.left_out()["a row without a file"][0].endswith("l.xlsx (Train), line 6")


@pytest.mark.parametrize("folder", ["images_00{}", "{}", "ward{}"])
@pytest.mark.parametrize(
    ("columns", "cells", "remedy"),
    [
        ("Edema,Mass", ["1.0,0.0", "0.0,1.0"], "--class 'Edema:Edema=1'"),
        ("dx", ["sick", "well"], "perhaps 'dx'"),
    ],
)
def test_folders_never_stand_in_for_labels_that_a_table_holds(tmp_path, folder, columns, cells, remedy):
    names = [f"{folder.format(n // 4)}/x{n}.png" for n in range(8)]
    table = f"file,{columns}\n" + "".join(f"{name},{cells[n % 2]}\n" for n, name in enumerate(names))
    assert remedy in labelled(tmp_path, names, table, reader=refusal)
    assert labelled(tmp_path, names, table, "--label-column", "none").classes == [
        folder.format(n) for n in (0, 1)
    ]


def test_a_table_without_labels_adds_to_class_folders(tmp_path):
    rows = [(f"{'ab'[n // 4]}/{n}.png", n // 2, "FM"[n % 2], 60.5 + n) for n in range(8)]
    store = labelled(tmp_path, [row[0] for row in rows], csv_text("file,patient,sex,kg", rows))
    assert (store.classes, len(store.groups())) == (["a", "b"], 4)


@pytest.mark.parametrize(
    ("tables", "options", "cause"),
    [
        ({}, "--map aa=b", "did you mean 'a'"),
        ({}, "--class x:label=a --class y:patient=5", "--class 'y:patient=5' matches no image"),
        ({}, "--class x:label!=aa", "No row has the 'aa'"),
        ({}, "--image-column picture", "unknown column 'picture'"),
        ({}, "--label-pattern z(\\d)", "matches no path"),
        ({"more.csv": "file,label,patient\n9.png,a,7\n"}, "", "more.csv: no row names an image"),
        ({"more.csv": "town,rain\nx,1\n"}, "", "more.csv: no column has a usual name for images"),
        ({"more.csv": "file,class\n1,z\n"}, "", "--label-column"),
        ({"more.txt": "1.png\n2.png\n"}, "", "more.txt only lists images"),
        ({"more.xls": b"\xd0\xcf\x11\xe0" + bytes(600)}, "", "save it as .xlsx"),
    ],
)
def test_what_would_have_no_effect_is_refused(tmp_path, tables, options, cause):
    assert cause in labelled(
        tmp_path, FOUR, {"labels.csv": PLAIN, **tables}, *options.split(), reader=refusal
    )


def test_a_pattern_finds_the_class_in_names_of_files_and_of_stores(tmp_path):
    folder = write(tmp_path / "set", "covid-1.png", "x/normal (2).png", "3.png")
    store = ingest(tmp_path / "store", folder, "--label-pattern", "(covid)|(normal)")
    assert store.field("label") == {"covid-1.png": "covid", "x/normal (2).png": "normal"}
    assert store.left_out() == {"no match for --label-pattern": ["3.png"]}
    assert ingest(tmp_path / "again", store.folder, "--label-pattern", r"\d").classes == ["1", "2"]
