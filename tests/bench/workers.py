"""Two one-core workers against one, the CPU use of a waiting rank, and the cost of coordination."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import measure

# isort: split
import jobs

MANY_TASKS = """
[run]
threads = 1
device = "cpu"

[train]
size = [96, 96]
epochs = {epochs}
weights = "none"
seeds = [1, 2]

[member.resnet18]
backbone = "resnet18"
"""


def speed_up(folder: Path, epochs: int) -> list[list[str]]:
    study = jobs.small_study(folder, MANY_TASKS.format(epochs=epochs), count=150)
    runs = [folder / "one", folder / "two"]
    one, two = (
        measure.timed(measure.PROGRAM, "run", *study, "-o", run, "-n", workers).seconds
        for workers, run in enumerate(runs, 1)
    )
    same = len({(run / "predictions.csv").read_bytes() for run in runs}) == 1
    return [
        ["Ten fits on one one-core worker", f"{one:.1f} s"],
        ["On two", f"{two:.1f} s, {one / two:.2f}x, {'identical' if same else 'DIFFERENT'} predictions"],
    ]


def waiting(folder: Path, workers: int) -> list[list[str]]:
    """Rank 2 dawdles; ranks 0 and 1 wait for it in a sum, and the others wait for a task."""
    with jobs.Job(*jobs.toy_command(folder, [{"does": "dawdle", "seconds": 60, "width": 3}], workers)) as job:
        job.until(lambda: jobs.events(folder, "task_start"))
        time.sleep(1)
        ranks = job.ranks()
        before = {number: sum(rank.cpu_times()[:2]) for number, rank in ranks.items()}
        time.sleep(10)
        used = {number: (sum(rank.cpu_times()[:2]) - before[number]) / 10 for number, rank in ranks.items()}
        job.process.terminate()
        job.finish(jobs.STOPPED)
    roles = {"coordinating, and waiting in a sum": 0, "waiting in a sum": 1, "waiting for a task": 3}
    return [
        [f"One of {workers} ranks, {role}", f"{used[rank]:.1%} of a core"] for role, rank in roles.items()
    ]


def coordination(folder: Path) -> list[list[str]]:
    rows = []
    for workers in (1, 2):
        empty = [
            measure.timed(*jobs.toy_command(folder / f"empty{workers}{n}", [{}], workers)) for n in range(5)
        ]
        rows.append(
            [f"Start and end of {workers} without LibTorch", f"{min(m.seconds for m in empty):.2f} s"]
        )
    run = folder / "chain"
    chain = [{"width": 2, "needs": [n - 1] if n else []} for n in range(200)]
    measure.timed(*jobs.toy_command(run, [*chain, {"does": "timed sums", "width": 2, "needs": [199]}], 2))
    task = statistics.mean(event["seconds"] for event in jobs.events(run, "task_end")[:-2])
    rows.append(["An empty task on two ranks", f"{task * 1e3:.1f} ms"])
    sums = [event for event in jobs.events(run, "sum") if event["rank"] == 0]
    return rows + [
        [f"Sum of {e['floats']:,} floats on two ranks, {e['way']}", f"{e['seconds'] * 1e6:,.0f} µs"]
        for e in sums
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=4, help="of the study; 0 leaves it out")
    epochs = parser.parse_args().epochs
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = speed_up(folder, epochs) if epochs else []
        rows += waiting(folder / "four", 4) + waiting(folder / "sixteen", 16) + coordination(folder)
    print(measure.processor())
    measure.print_table(["", "Measured"], rows)


if __name__ == "__main__":
    main()
