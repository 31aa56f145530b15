"""Times the automatic engine against the CPU engine, for each family, as whole commands.

It is meant for a GPU that is slower than the CPU: `scripts/mock-gpu integrated python3 automatic.py`.
Exits with 1 if two results differ in size.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from ours import Programs, Run
from report import bar, show

# Each takes two cores some seconds, which is long enough for the planner to open a GPU.
JOBS = {
    "a grid": "radius space.npy --radius 0.012 --count",
    "groups": "radius space.npy --radius 0.009 --groups",
    "tiles": "radius wide.npy --radius 7.5 --count",
    "a tree": "knn space.npy -k 8",
    "the nearest in tiles": "knn wide.npy -k 10",
    "bits": "radius hashes.npy --metric hamming --radius 14 --count",
    "the nearest bits": "knn hashes.npy --metric hamming -k 3",
    "strings": "strings words.txt --max-distance 3 --count",
    "the nearest strings": "strings phrases.txt -k 1",
    "sets": "sets baskets.txt --threshold 0.4 --count",
}


def write_inputs(folder: Path) -> None:
    random = np.random.default_rng(1)
    np.save(folder / "space.npy", random.random((3_000_000, 3), dtype=np.float32))
    np.save(folder / "wide.npy", random.standard_normal((40_000, 64), dtype=np.float32))
    np.save(folder / "hashes.npy", random.integers(0, 2**64, 150_000, dtype=np.uint64))
    letters = np.array(list("abcdefghijklmnop"))
    words = ["".join(random.choice(letters, size)) for size in random.integers(7, 12, 120_000)]
    phrases = [" ".join(random.choice(words[:500], 3)) for _ in range(15_000)]
    baskets = [" ".join(map(str, random.zipf(1.2, 30) % 3000)) for _ in range(60_000)]
    for name, lines in [("words", words), ("phrases", phrases), ("baskets", baskets)]:
        (folder / f"{name}.txt").write_text("\n".join(lines) + "\n")


def compare(name: str, programs: Programs, folder: Path) -> bool:
    def run(device: str) -> Run:
        command, file, *flags = JOBS[name].split()
        return programs.run([command, str(folder / file), *flags, "--stats", "--device", device])

    on_cpu, automatic = run("cpu"), run("auto")
    stats, seconds = automatic.stats, automatic.process_seconds
    batches = f"{stats['gpu_batches']} of {stats['batches']} batches on the GPU"
    show(name, "cpu", f"{on_cpu.process_seconds:.2f} s")
    show(name, "auto", f"{seconds:.2f} s", f"{batches}; {stats['plan'].split(';')[0]}")
    bar(name, "auto, at most", seconds, 1.3 * on_cpu.process_seconds + 1, "s")
    return bool(stats["results"] == on_cpu.stats["results"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    parser.add_argument("--programs", type=Path, help="a folder of built programs")
    options = parser.parse_args()
    programs = Programs.find(options.programs)
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        agree = [compare(name, programs, Path(folder)) for name in options.jobs]
    return int(not all(agree))


if __name__ == "__main__":
    sys.exit(main())
