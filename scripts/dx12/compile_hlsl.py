"""Compiles the HLSL that the tests have exported with FXC and DXC, and prints each CPU time.

It fails if a compiler rejects a variant or is slow over it. scripts/test-dx12 runs it.
"""

import argparse
import hashlib
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# A join waits for its kernels, and nothing keeps them between processes on DX12.
MOST_SECONDS = 3.0
# Some of FXC's passes take minutes where they go wrong.
STOP_SECONDS = 10.0
# Under FXC the planner never picks these kernels, so they may be slow, or even be stopped.
ONLY_IF_FORCED = ("candidates/metric/", "candidates/vectors/tile_bytes")


@dataclass
class Shader:
    path: Path
    name: str
    # Of the text without its name.
    digest: str

    @classmethod
    def read(cls, path: Path) -> "Shader":
        comment, _, hlsl = path.read_text().partition("\n")
        return cls(path, comment.removeprefix("// "), hashlib.sha256(hlsl.encode()).hexdigest())


@dataclass
class Outcome:
    seconds: float
    complaint: str = ""

    def verdict(self, compiler: str, shader: Shader) -> str:
        if self.complaint not in ("", "stopped"):
            return "FAILED"
        if self.seconds <= MOST_SECONDS:
            return "ok"
        return "slow" if compiler == "fxc" and shader.name.startswith(ONLY_IF_FORCED) else "FAILED"


def compiled(tools: Path, compiler: str, paths: list[Path]) -> Iterator[Outcome]:
    """Compiles the files in turn, in a new process after each that had to be stopped."""
    wine, program = Path(__file__).with_name("wine"), tools / "compilers" / "hlslc.exe"
    command = [str(word) for word in (wine, tools, program, compiler, STOP_SECONDS)]
    waiting = iter(paths)
    while True:
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
            assert process.stdin and process.stdout
            for path in waiting:
                print(path, file=process.stdin, flush=True)
                seconds, _, complaint = process.stdout.readline().strip().partition(" ")
                if not seconds:
                    sys.exit(f"{compiler} crashed on {path}")
                yield Outcome(float(seconds), complaint)
                if complaint == "stopped":
                    break
            else:
                return


def check(tools: Path, compiler: str, shaders: list[Shader]) -> bool:
    """Skips the texts that have passed before, and reports the time that they took then."""
    passes = tools / "compilers" / f"{compiler}-passes.txt"
    passes.touch()
    lines = map(str.split, passes.read_text().splitlines())
    known = {digest: Outcome(float(seconds)) for digest, seconds in lines}
    new = {shader.digest: shader.path for shader in shaders if shader.digest not in known}
    answers = compiled(tools, compiler, list(new.values()))
    for shader in shaders:
        if shader.digest not in known:
            known[shader.digest] = answer = next(answers)
            if not answer.complaint and answer.verdict(compiler, shader) != "FAILED":
                with passes.open("a") as file:
                    print(shader.digest, answer.seconds, file=file)
        outcome = known[shader.digest]
        verdict = outcome.verdict(compiler, shader)
        line = f"{compiler} {verdict:6} {outcome.seconds:5.2f} s  {shader.name} {outcome.complaint}"
        print(line.rstrip(), flush=True)

    failures = sum(known[it.digest].verdict(compiler, it) == "FAILED" for it in shaders)
    slowest = max(known[shader.digest].seconds for shader in shaders)
    print(f"{compiler}: {failures} of {len(shaders)} variants failed; the slowest took {slowest} s")
    return failures == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", help="only the variants whose names hold each of these")
    arguments = parser.parse_args()
    verdicts = []
    for compiler in ("fxc", "dxc"):
        # The longest texts are the likeliest to be slow, so they come first.
        paths = sorted((arguments.folder / compiler).iterdir(), key=lambda it: -it.stat().st_size)
        every = map(Shader.read, paths)
        shaders = [it for it in every if all(part in it.name for part in arguments.parts)]
        if not shaders:
            sys.exit("There is no such variant.")
        verdicts.append(check(arguments.tools, compiler, shaders))
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
