"""`consilium combine` on tables as other tools write them, and its report."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from simulate import Member, save, study
from support import consilium, read_rows, run

TABLE = study([Member(2), Member(1.5), Member(1)], folds=2, validation=30, test=40)


def results_of(source, folder, *options):
    consilium("combine", source, "-o", folder, *options)
    return json.loads((folder / "metrics.json").read_text())


def test_tables_saved_in_other_ways_give_the_same_results(tmp_path):
    clean = TABLE.to_csv(index=False)
    shuffled = pd.concat(rows.sample(frac=1, random_state=0) for _, rows in TABLE.groupby("model"))
    texts = [
        "\ufeffPredictions, March\r\n\r\n"
        + TABLE.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n"),
        TABLE.to_csv(sep="\t"),
        shuffled.to_csv(index=False),
        clean.replace(",validation,", ",Val,").replace(",covid,", ", COVID ,").replace("model,", "Model,"),
        "".join(rows.to_csv(index=False) for _, rows in TABLE.groupby("model")),
        TABLE.assign(prediction=TABLE.filter(like="p_").idxmax(axis=1)).to_csv(index=False),
        clean + "m0,0,train,seen.png,covid,1,0,0\n",
    ]
    expected = results_of(save(TABLE, tmp_path / "clean.csv"), tmp_path / "clean", "--no-report")
    for number, text in enumerate(texts):
        (tmp_path / "other.csv").write_bytes(text.encode())
        found = results_of(tmp_path / "other.csv", tmp_path / str(number), "--no-report")
        assert found == expected, text[:200]


def test_spellings_of_a_patient_fold_class_or_kept_value_give_the_same_results(tmp_path):
    number = pd.factorize(TABLE.id)[0]
    clean = TABLE.assign(
        patient=np.where(number % 10 < 2, "", (number // 2).astype(str)),
        sex=np.array(["F", "M", ""])[number % 3],
        age=(20.5 + number % 61).astype(str),
    ).replace("covid", "neumonía")
    clean = clean.rename(columns={"p_covid": "p_neumonía"}).astype(str)
    odd, some = clean.copy(), (number % 4 == 3) | (clean.model == "m2")
    odd.loc[some, "patient"] = [f"0{cell}.0" if cell else "NA" for cell in clean.patient[some]]
    odd.loc[some, "sex"] = clean.sex[some].replace({"F": "f", "": "n/a"})
    odd.loc[some, "age"] = clean.age[some].str.replace(".", ",")
    odd.loc[some, "fold"] += ".0"
    odd.loc[some, "label"] = clean.label[some].str.upper().str.normalize("NFD")
    odd = odd.rename(columns={"patient": "Subject ID"})
    options = ["--no-report", "--positive", "neumoni\u0301a"]
    expected = results_of(save(clean, tmp_path / "clean.csv"), tmp_path / "clean", *options)
    assert (expected["patients"], list(expected["subgroups"]["sex"])) == (48, ["(not given)", "F", "M"])
    assert results_of(save(odd, tmp_path / "odd.csv"), tmp_path / "odd", *options) == expected


@pytest.mark.parametrize("name", ["images.csv", "metrics.json", "report.html", "tables/models.tex"])
def test_only_its_own_results_are_replaced(tmp_path, name):
    table, mine = save(TABLE, tmp_path / "table.csv"), tmp_path / "paper" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    assert f"would replace {mine}" in consilium("combine", table, "-o", tmp_path / "paper", status=2).stderr
    assert mine.read_text() == "mine"
    assert "cannot make the folder" in consilium("combine", table, "-o", mine / "below", status=2).stderr
    mine.unlink()
    for method in ("vote", "best"):
        assert (
            results_of(table, tmp_path / "paper", "--method", method)["models"]["final"]["method"] == method
        )


def test_a_runs_patients_come_from_its_splits(tmp_path):
    (tmp_path / "run").mkdir()
    save(TABLE, tmp_path / "run/predictions.csv")
    splits = TABLE[TABLE.model == "m0"].assign(group=lambda rows: pd.factorize(rows.id)[0] // 2)
    save(splits[["fold", "id", "group", "label", "split"]], tmp_path / "run/splits.csv")
    results = results_of(tmp_path / "run", tmp_path / "out")
    assert (results["images"], results["patients"], results["notes"]) == (80, 40, [])
    assert results_of(tmp_path / "out", tmp_path / "again") == results
    voted = results_of(tmp_path / "out", tmp_path / "voted", "--method", "vote")["models"]["final"]
    assert (voted["method"], voted["members"]) == ("vote", ["m0", "m1", "m2"])
    for source in ("run", "run/predictions.csv"):
        assert (
            "would replace"
            in consilium("combine", tmp_path / source, "-o", tmp_path / "run", status=2).stderr
        )


def test_missing_validation_rows_are_named(tmp_path):
    path = save(TABLE[(TABLE.split == "test") | (TABLE.fold == 0)], tmp_path / "table.csv")
    assert (
        "fold 1 has no validation rows" in consilium("combine", path, "-o", tmp_path / "out", status=2).stderr
    )
    assert not (tmp_path / "out").exists()
    done = consilium("combine", path, "-o", tmp_path / "out", "--method", "average")
    assert "Validation rows are missing" in done.stdout


def test_a_patient_on_both_sides_is_reported(tmp_path):
    path = save(TABLE.assign(patient=TABLE.id.str[-6:]), tmp_path / "table.csv")
    assert "The splits leak: 30 patients" in results_of(path, tmp_path / "out")["notes"][0]


def with_cell(column, value):
    table = TABLE.astype(object)
    table.loc[3, column] = value
    return table


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (with_cell("p_covid", "nan"), [], "line 5: 'nan' in column 'p_covid' is not a number"),
        (with_cell("p_covid", 55), [], "not logits or percentages"),
        (TABLE.assign(p_covid=1), [], "add up to"),
        (with_cell("label", "flu"), [], "the label 'flu' has no column p_flu"),
        (with_cell("split", "other"), [], "line 5: the split 'other'"),
        (TABLE.drop(3), [], "model 'm0' has no validation rows for image '0/validation/00003.png'"),
        (pd.concat([TABLE, TABLE[3:4]]), [], "model 'm0' has 2 validation rows"),
        (
            pd.concat([TABLE, TABLE[TABLE.split == "test"].assign(split="val")]),
            [],
            "both a validation and a test",
        ),
        (TABLE.assign(id=TABLE.id.str[-9:]), [], "has another label"),
        (TABLE[TABLE.split != "test"], [], "fold 0 has no test rows"),
        (TABLE[:0], [], "no validation or test rows"),
        (TABLE.drop(columns="label"), [], "unknown column 'label'"),
        (TABLE.drop(columns=["p_covid", "p_normal"]), [], "p_<class>"),
        (TABLE, ["--method", "avrage"], "did you mean 'average'"),
        (TABLE, ["--positive", "covid19"], "did you mean 'covid'"),
        (TABLE, ["--positive", "covid", "--specificity", 95], "such as 0.95"),
        (TABLE, ["--against", "m7"], "unknown model 'm7'"),
        (TABLE, ["--by", "sex"], "no kept columns"),
        (TABLE, ["--resamples", 5], "resamples must be"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, table, options, message):
    done = consilium(
        "combine", save(table, tmp_path / "table.csv"), "-o", tmp_path / "out", *options, status=2
    )
    assert message in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_class_name_that_is_not_utf8_is_refused(tmp_path):
    (tmp_path / "table.csv").write_bytes(TABLE.to_csv().replace("covid", "neumonía").encode("cp1252"))
    assert (
        "not UTF-8" in consilium("combine", tmp_path / "table.csv", "-o", tmp_path / "out", status=2).stderr
    )


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Of 40 models, with names that could be taken for markup or formulas."""
    folder = tmp_path_factory.mktemp("report")
    table = study([Member(1 + m / 30) for m in range(40)], classes=("<script>", "=1+1", 'é, "x"'))
    table["model"] = table.model.replace(
        {"m0": "</script><script>document.title='ran'</script>", "m1": "=2+2"}
    )
    consilium("combine", save(table, folder / "table.csv"), "-o", folder, "--positive", "=1+1")
    return folder


def test_the_report_is_self_contained_and_names_stay_text(report):
    page = (report / "report.html").read_text()
    assert page.count("<script>") == 1
    assert re.findall(r'(?:src|href)="(?!data:)|url\(|@import', page) == []
    assert "leave out the variance of retraining" in page and "not a medical device" in page
    figures = {path.stem: ElementTree.parse(path).getroot() for path in report.glob("figures/*.svg")}
    assert set(figures) == {"models", "confusion", "roc", "precision_recall", "reliability", "weights"}
    assert "<script>" in figures["confusion"].itertext()
    assert [row["Class"] for row in read_rows(report / "tables/classes.csv")][:3] == [
        "<script>",
        "'=1+1",
        'é, "x"',
    ]
    assert "'=2+2" in {row["model"] for row in read_rows(report / "predictions.csv")}
    final = json.loads((report / "metrics.json").read_text())["models"]["final"]
    assert float(read_rows(report / "tables/models.csv")[0]["MCC low"]) == pytest.approx(
        final["interval"]["mcc"][0]
    )


@pytest.mark.browser
def test_the_table_of_models_sorts_in_a_browser(report):
    probe = """<script>
      const table = document.querySelector("#table-models");
      table.querySelectorAll("th button")[2].click();
      const values = [...table.tBodies[0].rows].map((row) => Number(row.cells[2].dataset.value));
      const fits = document.documentElement.scrollWidth <= innerWidth;
      document.body.textContent = "found " + JSON.stringify([values, fits, document.title]);
    </script>"""
    (report / "probe.html").write_text((report / "report.html").read_text() + probe)
    options = [
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        f"--user-data-dir={report}/profile",
    ]
    page = run("chromium", *options, "--dump-dom", (report / "probe.html").as_uri()).stdout
    values, fits, title = json.loads(re.search(r"found (\[.*\])", page)[1])
    assert len(values) == 41 and values == sorted(values, reverse=True)
    assert fits and title == "table.csv · Consilium"
