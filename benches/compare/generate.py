"""Writes the synthetic data sets beside the real ones, on all cores, so that no script has to."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

import numpy as np
import token_sets
from workloads import WORKLOADS, load

SETS = ["documents", "trigrams"]


def write(data_set: str, folder: Path) -> None:
    if any(folder.glob(f"{data_set}.*")):
        return
    if data_set in SETS:
        token_sets.write(data_set, folder, folder / f"{data_set}.txt")
    elif (points := load(data_set, folder)) is not None:
        np.save(folder / f"{data_set}.npy", points)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data sets")
    data_sets = SETS + [workload.data_set for workload in WORKLOADS.values()]
    with ProcessPoolExecutor() as pool:
        list(pool.map(write, data_sets, repeat(parser.parse_args().data)))


if __name__ == "__main__":
    main()
