"""Kills a study at seeded moments, many times, and checks that each resumes to the same predictions."""

import argparse
import itertools
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import measure

# isort: split
import jobs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0, help="of the first round")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        run = Path(name) / "run"
        command = [measure.PROGRAM, "run", *jobs.small_study(Path(name)), "-o", run, "-n", 2]
        seconds = measure.timed(*command).seconds
        expected = (run / "predictions.csv").read_bytes()
        kills: Counter[str] = Counter()
        for seed in itertools.count(options.seed):
            if kills.total() - kills["nobody"] == options.rounds:
                break
            shutil.rmtree(run)
            victim = jobs.kill_and_resume(command, seed, seconds * 0.9)
            if (run / "predictions.csv").read_bytes() != expected:
                raise SystemExit(f"seed {seed}: the predictions differ after killing {victim}")
            kills[victim] += 1
    measure.print_table(
        ["Killed", "Rounds, all identical"], [[who, str(n)] for who, n in sorted(kills.items())]
    )


if __name__ == "__main__":
    main()
