"""The manual's commands run, and its options and links exist."""

import os
import re
import sys
from functools import cache

import pytest
from finding_sets import readings, write_set
from support import PROGRAM, ROOT, consilium, picture, run, write_class_folders

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SETTINGS = "--set train.epochs=2 --set train.size=48 --set train.weights=none --set split.folds=2"
#: Stands for the program on the PATH and in the checkout. Studies get a small budget and random weights.
SMALL_BUDGET = f"""#!/bin/sh
[ "$1" = run ] && set -- "$@" {SETTINGS}
exec '{PROGRAM}' "$@"
"""


def blocks(page: str, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text(), re.S | re.M)


@cache
def help_of(*command: str) -> str:
    return consilium(*command, "--help").stdout


def commands() -> list[str]:
    return re.findall(r"^  (\w+) ", help_of(), re.M)


@pytest.fixture
def home(tmp_path):
    """What the pages take as given."""
    classes = "COVID", "Normal", "Viral Pneumonia"
    write_class_folders(tmp_path / "images", 12, classes)
    write_class_folders(tmp_path / "hospital", 4, ["COVID-19", "Normal"], seed=1)
    for part, seed in ("images", 2), ("masks", 3):
        folders = [f"{name}/{part}" for name in (*classes, "Lung_Opacity")]
        for label, folder in enumerate(tmp_path / "COVID-19_Radiography_Dataset" / name for name in folders):
            folder.mkdir(parents=True)
            for number in range(12):
                picture(label, (seed, label, number)).save(folder / f"{label}-{number}.png")
    for seed, (name, effusion) in enumerate([("nih", "Effusion"), ("chexpert", "Pleural Effusion")]):
        present, cells = readings(40, seed)
        write_set(tmp_path / name, present, cells[:, :3], ["Edema", effusion, "Mass"], seed)
        (tmp_path / name / "labels.csv").rename(tmp_path / f"{name}.csv")
    (tmp_path / "new-images").mkdir()
    picture(0, 4).save(tmp_path / "new-images" / "a.png")
    (tmp_path / "consilium").write_text(SMALL_BUDGET)
    (tmp_path / "consilium").chmod(0o755)
    return tmp_path


@pytest.mark.parametrize(
    ("page", "made"),
    [
        ("README.md", ["runs/first/report.html", "new.csv"]),
        ("docs/commands.md", ["averaged/report.html", "heat/a.png.png", "bundle/model.onnx"]),
        ("docs/findings.md", ["external/report.html", "heat/a.png.png", "bundle/model.onnx"]),
        ("docs/python.md", ["runs/a/report.html"]),
        pytest.param(
            "docs/tutorial.md", ["external/report.html", "bundle/model.onnx"], marks=pytest.mark.slow
        ),
    ],
)
def test_a_pages_commands_run_in_order(home, page, made):
    env = {"PATH": f"{home}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT / "python")}
    run("bash", "-ec", "".join(blocks(page, "sh")), cwd=home, env=env)
    run(sys.executable, "-c", "".join(blocks(page, "python")), cwd=home, env=env)
    assert [name for name in made if not (home / name).is_file()] == []


def test_every_command_is_in_the_reference():
    listed = re.findall(r"^\| `([a-z]+) ", (ROOT / "docs" / "commands.md").read_text(), re.M)
    assert sorted(listed) == sorted(commands())


def test_every_commands_help_ends_with_an_example_of_its_own_options():
    for command in commands():
        options, example = help_of(command).split("\nExample:\n")
        assert example.startswith(f"  consilium {command} ")
        for option in re.findall(r"(?<!\S)--?[a-z-]+", example.split(" -- ")[0]):
            assert f"{option} " in options, f"{command} has no {option}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_options_and_links_exist(page):
    text = page.read_text().replace("\\\n", " ")
    for command, rest in re.findall(rf"consilium ({'|'.join(commands())}) ([^`|#\n]*)", text):
        for option in re.findall(r"(?<!\S)--[a-z-]+", rest.split(" -- ")[0]):
            assert f"{option} " in help_of(command), f"{command} has no {option}"
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), f"no {target}"
        if heading:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"| [{page.name}](docs/{page.name})" not in readme] == []
