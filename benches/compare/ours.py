"""Runs simjoin's command line and its benchmark programs."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
NAMES = ("simjoin", "outputs", "embedded", "nearest", "index")


@dataclass(frozen=True)
class Run:
    stats: dict[str, Any]
    process_seconds: float
    peak_host_bytes: int


@dataclass(frozen=True)
class Programs:
    simjoin: Path
    outputs: Path
    embedded: Path
    nearest: Path
    index: Path

    @staticmethod
    def build() -> "Programs":
        command = "cargo build --release --features cli --bin simjoin --bench outputs"
        command += " --bench embedded --bench nearest --bench index"
        built = subprocess.check_output([*command.split(), "--message-format=json"], cwd=ROOT)
        messages = [json.loads(line) for line in built.splitlines()]
        paths = {it["target"]["name"]: it["executable"] for it in messages if it.get("executable")}
        return Programs(*(Path(paths[name]) for name in NAMES))

    @staticmethod
    def find(folder: Path | None) -> "Programs":
        return Programs(*(folder / name for name in NAMES)) if folder else Programs.build()

    def radius(self, data: Path, radius: float, flags: str) -> Run:
        return self.run(["radius", str(data), "--radius", str(radius), "--stats", *flags.split()])

    def knn(self, data: Path, k: int, flags: str) -> Run:
        return self.run(["knn", str(data), "-k", str(k), "--stats", *flags.split()])

    def run(self, arguments: list[str]) -> Run:
        start = time.perf_counter()
        with subprocess.Popen(
            [self.simjoin, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            assert process.stderr
            errors = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            raise SystemExit(errors)
        return Run(json.loads(errors.splitlines()[-1]), seconds, usage.ru_maxrss * 1024)


def timings(program: Path, *arguments: object) -> dict[str, dict[str, Any]]:
    """The lines of JSON that one of the benchmarks prints, by the output that each times."""
    lines = subprocess.check_output([program, *map(str, arguments)]).splitlines()
    return {stats["output"]: stats for stats in map(json.loads, lines)}
