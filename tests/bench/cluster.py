"""Submits all-papers to three hosts that share this machine's cores, one of which loses power on the way.

It needs root, and what .ci/run installs. Members whose weights are not in --weights-dir are left out.
"""

import argparse
import contextlib
import json
import tempfile
import time
import tomllib
from pathlib import Path

import measure
import psutil

# isort: split
import hosts
import jobs
import support


def members_without_weights(weights: Path) -> list[str]:
    def study(name: str) -> dict:
        return tomllib.loads(support.consilium("studies", name).stdout)

    left_out = []
    for prefix, name in study("all-papers")["include"].items():
        for member, keys in study(name)["member"].items():
            backbones = keys.get("backbone", [])
            backbones = [backbones] if isinstance(backbones, str) else backbones
            if not all(any(weights.glob(f"{backbone}.*")) for backbone in backbones):
                left_out.append(f"{prefix}-{member}")
    return left_out


def ingest(data: Path, count: int | None, folder: Path) -> Path:
    for kind in filter(Path.is_dir, data.iterdir()):
        (folder / "images" / kind.name).mkdir(parents=True)
        for image in sorted(kind.iterdir())[:count]:
            (folder / "images" / kind.name / image.name).symlink_to(image.resolve())
    support.consilium("ingest", folder / "images", "-o", folder / "store")
    return folder / "store"


def cpu_seconds(host: hosts.Host) -> float:
    """Of its processes, living and ended, with those that serve its shared folder."""
    first, seconds = psutil.Process(host.pid), 0.0
    for process in [first, *first.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def share_done(run: Path) -> float:
    progress = run / "progress.json"
    return json.loads(progress.read_text())["share"] if progress.exists() else 0


def is_right(row: dict[str, str]) -> bool:
    columns = [column for column in row if column.startswith("p_")]
    return max(columns, key=lambda column: float(row[column])) == "p_" + row["label"]


def submit(words: list[object], run: Path, power_cut_at: float | None) -> list[str]:
    """Sees the job through, and returns its row of the table."""
    with hosts.Cluster(run.parent) as cluster:
        began, lost_seconds = time.monotonic(), 0.0
        job = cluster.submit(*words, "-o", run, "--nodes", 3, "--", "--partition=three")
        if power_cut_at is not None:
            jobs.wait_until(lambda: share_done(run) >= power_cut_at or cluster.is_over(job), 1e6, pause=1)
            lost_seconds = cpu_seconds(cluster.hosts["node2"])
            cluster.cut_power("node2")
            cluster.declare_down("node2")
            jobs.wait_until(lambda: cluster.state_of(job) != "RUNNING", pause=1)
            cluster.boot("node2")
        jobs.wait_until(lambda: cluster.is_over(job), 1e6, pause=2)
        wall, cpu = time.monotonic() - began, lost_seconds + sum(map(cpu_seconds, cluster.hosts.values()))
        if (end := cluster.end_of(job)) != ("COMPLETED", power_cut_at is not None):
            raise SystemExit(f"The job ended as {end}:\n" + (run / f"slurm-{job}.out").read_text()[-4000:])
    rows = [row for row in support.read_rows(run / "predictions.csv") if row["model"] == "final"]
    tested = [is_right(row) for row in rows if row["split"] == "test"]
    fits = len(list((run / "fits").iterdir()))
    return [run.name, str(fits), f"{wall:.0f} s", f"{cpu:.0f} s", f"{sum(tested)} of {len(tested)}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of class folders")
    parser.add_argument("--weights-dir", type=Path, required=True, help="as `consilium weights` fills it")
    parser.add_argument("--images", type=int, help="of each class; default: all")
    parser.add_argument("--size", type=int, default=75)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--folds", type=int, default=2)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--cut-at", type=float, default=0.4, help="the share of the work done by then")
    parser.add_argument("--compare", action="store_true", help="with the predictions of an undisturbed job")
    options = parser.parse_args()
    left_out = members_without_weights(options.weights_dir)
    budget = [f"train.size={options.size}", f"train.epochs={options.epochs}", f"split.folds={options.folds}"]
    budget += options.set
    print(f"{measure.processor()}\nBudget: {' '.join(budget)}\nLeft out: {' '.join(left_out)}", flush=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        words: list[object] = ["all-papers", "--data", ingest(options.data, options.images, folder)]
        words += ["--weights-dir", options.weights_dir.resolve(), "--threads", 1]
        words += [f"--set={setting}" for setting in budget + [f"member.{m}.skip=true" for m in left_out]]
        rows = [submit(words, folder / "disturbed", options.cut_at)]
        rows += [submit(words, folder / "undisturbed", None)] if options.compare else []
        measure.print_table(["Job", "Fits", "Wall time", "CPU time", "Test images right"], rows)
        if len({(folder / row[0] / "predictions.csv").read_bytes() for row in rows}) > 1:
            raise SystemExit("The predictions differ.")
        if options.compare:
            print("The predictions are identical.")


if __name__ == "__main__":
    main()
