"""The inputs of the set benchmarks, their exact answers and the times to beat."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import words


@dataclass(frozen=True)
class SetWorkload:
    name: str
    data_set: str
    jaccard: float
    pairs: int
    gpu_bar_seconds: float


SET_WORKLOADS = {
    workload.name: workload
    for workload in [
        SetWorkload("S1", "retail", 0.5, 5_081_632, 0.03),
        SetWorkload("S2", "trigrams", 0.5, 2_015_484, 0.15),
        SetWorkload("S3", "documents", 0.8, 30_729, 0.45),
        SetWorkload("S4", "documents", 0.5, 88_959, 1.2),
    ]
}


def documents() -> Iterator[list[str]]:
    """A million of about 88 tokens, from 7,205 skewed ones. Every tenth is an edit of the next."""
    random, count, vocabulary = np.random.default_rng(1), 1_000_000, 7205
    cumulative = np.cumsum(1 / (np.arange(vocabulary) + 20.0))
    lens = random.lognormal(4.5, 0.35, count).clip(10, 800).astype(np.int64)
    drawn = cumulative.searchsorted(cumulative[-1] * random.random(lens.sum()))
    starts, names = np.append(0, lens.cumsum()), [str(token) for token in range(vocabulary)]
    for row in range(count):
        tokens = drawn[starts[row] : starts[row + 1]]
        if row % 10 == 0:
            original = drawn[starts[row + 1] : starts[row + 2]]
            kept = original[random.random(len(original)) > random.uniform(0, 0.4)]
            tokens = np.append(kept, tokens[: len(original) - len(kept)])
        yield [names[token] for token in dict.fromkeys(tokens.tolist())]


def write(data_set: str, folder: Path | None, path: Path) -> bool:
    """Writes a set a line; False if it needs a real data set that is not in `folder`."""
    if folder and (folder / f"{data_set}.txt").exists():
        return words.write(data_set, folder, path)
    if data_set == "documents":
        rows = documents()
    elif not words.write("english" if data_set == "trigrams" else data_set, folder, path):
        return False
    elif data_set == "trigrams":
        padded = [f"^{word}$" for word in path.read_text().splitlines()]
        rows = ([word[at : at + 3] for at in range(len(word) - 2)] for word in padded)
    else:
        return True
    with path.open("w") as file:
        file.writelines(" ".join(tokens) + "\n" for tokens in rows)
    return True
