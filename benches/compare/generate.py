"""Writes the synthetic data sets beside the real ones, on all cores, so that no script has to."""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

import lifelike
import numpy as np
import token_sets
import words
from workloads import WORKLOADS, load

SETS = ["documents", "trigrams"]


def write(data_set: str, folder: Path) -> None:
    if any(folder.glob(f"{data_set}.*")):
        return
    if data_set in SETS:
        token_sets.write(data_set, folder, folder / f"{data_set}.txt")
    elif data_set in lifelike.ARRAYS:
        np.save(folder / f"{data_set}.npy", lifelike.ARRAYS[data_set]())
    elif data_set in lifelike.TEXTS:
        with tempfile.NamedTemporaryFile() as english:
            if words.write("english", folder, Path(english.name)):
                lifelike.write_texts(data_set, Path(english.name), folder / f"{data_set}.txt")
    elif (points := load(data_set, folder)) is not None:
        np.save(folder / f"{data_set}.npy", points)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data sets")
    data_sets = [*SETS, *lifelike.ARRAYS, *lifelike.TEXTS]
    data_sets += [workload.data_set for workload in WORKLOADS.values()]
    with ProcessPoolExecutor() as pool:
        list(pool.map(write, data_sets, repeat(parser.parse_args().data)))


if __name__ == "__main__":
    main()
