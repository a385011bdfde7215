"""The Python package, against the files and messages of the program."""

import json
import os
import shutil
import signal
import sys
import tomllib

import jobs
import numpy as np
import pandas as pd
import pytest
import support
from lab import NET_AND_KNN, SMALL, metrics, predictions, stamps
from support import BIN, ROOT, picture

import consilium

STUDY = tomllib.loads(SMALL + NET_AND_KNN)


@pytest.fixture(autouse=True)
def program_on_the_path(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", f"{BIN}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
    monkeypatch.chdir(tmp_path)


def test_a_dict_gives_the_run_of_its_study_file(lab, capsys):
    run = consilium.run(STUDY, lab.store, "run", workers=np.int64(1), no_report=True)
    assert "net fold 0 epoch 1" in capsys.readouterr().err
    assert predictions(run.folder) == predictions(lab.first)
    assert run.metrics.accuracy.to_dict() == {name: m["accuracy"] for name, m in metrics(lab.first).items()}
    assert (
        run.class_metrics.loc[("final", "covid"), "f1"]
        == metrics(lab.first)["final"]["classes"]["covid"]["f1"]
    )
    assert run.predictions.query("fold == 1").filter(like="p_").sum(axis=1).to_numpy() == pytest.approx(1)
    assert set(run.splits.split) == {"train", "validation", "test"}
    assert run.status().startswith("finished")


def test_settings_follow_the_dict_and_paths_count_from_here(lab, tmp_path):
    (tmp_path / "left-out.txt").write_text("covid-000\n")
    (tmp_path / "other.toml").write_text('[member.near]\nkind = "knn"\nsize = 8\n')
    study = {
        "include": {"their": "other.toml"},
        "split": {"folds": 4},
        "data": {"exclude_from": "left-out.txt"},
    }
    text = consilium.plan(study, lab.store, "deep/er/run", set={"split.folds": 2}, no_report=True)
    assert "41 images, 2 folds" in text and "their-near" in text
    assert not (tmp_path / "deep").exists()


def test_a_table_gives_the_labels_and_names_stay_text(tmp_path):
    names = ["007.png", "=1+1.png", "-x.png", *(f"é{number}.png" for number in range(21))]
    (tmp_path / "images").mkdir()
    for number, name in enumerate(names):
        picture(number % 2, number).save(tmp_path / "images" / name)
    table = pd.DataFrame({"file": names, "label": ["01", "+x"] * 12}).set_index("file")
    study = {"split": {"folds": 2}, "member": {"near": {"kind": "knn", "size": [8, 8]}}}
    run = consilium.run(study, "images", "run", labels=table, quiet=True)
    assert run.splits.query("fold == 0").set_index("id").label.to_dict() == table.label.to_dict()
    assert sorted(run.predict("images").id) == sorted(names)
    assert run._repr_html_().count("<") == 2 and "&lt;html" in run._repr_html_()

    store = stamps(run.folder / "store")
    consilium.run(study, "images", "run", labels=table, quiet=True)
    assert stamps(run.folder / "store") == store


def test_the_other_commands(lab, tmp_path):
    new = support.write_class_folders(tmp_path / "new", 3, seed=1)
    store = consilium.ingest(new, output="store", map={"pneumonia": "covid"})
    assert consilium.audit(store) == json.loads((store / "audit.json").read_text())
    assert len(list(consilium.preview(store, "shown", STUDY, limit=2).rglob("*.png"))) == 2
    assert consilium.studies("quick") == support.consilium("studies", "quick").stdout
    assert consilium.weights(STUDY) == support.consilium("weights", lab.study).stdout

    run = consilium.Run(lab.first)
    assert consilium.combine(run, "mixed", method="vote").metrics.method["final"] == "vote"
    bundle = run.export("bundle", model="mean", fold=0)
    predicted = bundle.predict(new).set_index("id").filter(like="p_")
    assert predicted.equals(
        run.predict(new, model="mean", fold=0, output="new.csv").set_index("id").filter(like="p_")
    )
    scored = bundle.evaluate(store, "external", no_report=True).predictions.query("model == 'mean'")
    assert np.allclose(scored.set_index("id").loc[predicted.index].filter(like="p_"), predicted, atol=1e-6)
    explained = bundle.explain(new, output="heat", class_="covid").set_index("id")
    assert np.allclose(explained.probability, predicted.p_covid, atol=1e-4)


def test_failures_carry_the_programs_message(lab, monkeypatch):
    with pytest.raises(consilium.InputError, match="unknown key 'epoks'; did you mean 'epochs'"):
        consilium.run({"member": {"a": {"backbone": "resnet18", "epoks": 1}}}, lab.store, "run")
    with pytest.raises(consilium.InputError, match="--wokers"):
        consilium.run("quick", lab.store, "run", wokers=2)
    with pytest.raises(consilium.ConsiliumError, match="Member net failed"):
        consilium.run(STUDY, lab.store, "run", set={"train.lr": 1e30}, no_report=True, quiet=True)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(consilium.ConsiliumError, match="PATH"):
        consilium.studies()


def test_submit_passes_sbatch_its_words(lab):
    script = consilium.call(
        "submit", lab.study, data=lab.store, output="run", nodes=2, dry_run=True, last=["--time=7"]
    )
    assert "--time=7" in script and "--nodes=2" in script


def test_an_interrupt_leaves_a_checkpoint(lab, tmp_path):
    # A shell starts its background jobs with SIGINT ignored.
    code = "import consilium, signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    code += f"consilium.run('{lab.study}', '{lab.store}', 'run', set={{'train.epochs': 9999}})"
    with jobs.Job(sys.executable, "-c", code) as job:
        job.until(lambda: jobs.events(tmp_path / "run", "epoch"))
        job.process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in job.finish(-signal.SIGINT)
    assert [event["outcome"] for event in jobs.events(tmp_path / "run", "end")] == ["stopped"]
    assert any((tmp_path / "run").rglob("*checkpoint*"))


@pytest.mark.slow
def test_the_installed_package_runs_the_notebooks_cells(tmp_path):
    source = shutil.copytree(ROOT / "python", tmp_path / "source")
    offline = "--no-deps", "--no-build-isolation", "--no-index"
    support.run(sys.executable, "-m", "pip", "install", *offline, "--target", tmp_path / "site", source)
    cells = json.loads((source / "example.ipynb").read_text())["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    support.run(sys.executable, "-c", code, env={"PYTHONPATH": str(tmp_path / "site")})
    assert (tmp_path / "bundle" / "model.onnx").exists()
    assert metrics(tmp_path / "runs" / "mine")["final"]["accuracy"] > 0.5
