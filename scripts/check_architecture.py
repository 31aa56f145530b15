"""Checks the rules of docs/contributing.md that the compiler cannot: which way imports point,
who may block, and what the executor may know of.
"""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "src"
# A folder imports only from those after it.
LAYERS = ("api", "outputs", "plan", "candidates", "measures", "data", "exec", "gpu", "base")
RUNTIME_ONLY = re.compile(r"pollster::|thread::(spawn|sleep|scope|Builder)|\bInstant\b|\bCondvar\b")
UNKNOWN_TO_THE_EXECUTOR = re.compile(r"nearest|periodic|\bboxes\b|dbscan|\bknn\b", re.IGNORECASE)

# A module's path from the crate's root, such as ("gpu", "memory").
Module = tuple[str, ...]


def module_of(file: Path) -> Module:
    parts = file.relative_to(SOURCE).with_suffix("").parts
    return parts[:-1] if parts[-1] == "mod" else parts


def code_of(file: Path) -> str:
    """The text of `file` without its comments and its tests."""
    text = re.split(r"^#\[cfg\(test\)\]\nmod \w+ \{", file.read_text(), flags=re.MULTILINE)[0]
    return re.sub(r"//.*", "", text)


def expand(tree: str) -> Iterator[Module]:
    """The paths in the tree of one `use`: `a::{b, c}` holds `a::b` and `a::c`."""
    stack: list[Module] = [()]
    path: Module = ()
    for token in re.findall(r"\w+|[{},*]", re.sub(r" as \w+", "", tree)) + [","]:
        if token == "{":
            stack.append(stack[-1] + path)
            path = ()
        elif token in ",}":
            if path:
                yield stack[-1] + tuple(part for part in path if part != "self")
            path = ()
            if token == "}":
                stack.pop()
        else:
            path += (token,)


class Crate:
    def __init__(self) -> None:
        files = (file for layer in LAYERS for file in sorted((SOURCE / layer).rglob("*.rs")))
        self.files = {module_of(file): file for file in files if file.stem != "tests"}
        self.code = {module: code_of(file) for module, file in self.files.items()}
        self.code[()] = code_of(SOURCE / "lib.rs")

    def paths(self, module: Module, statement: str) -> Iterator[Module]:
        """The absolute paths that the matches of `statement` in `module` name within the crate."""
        for tree in re.findall(statement, self.code[module]):
            for path in expand(tree):
                ups = path.count("super")
                if path[0] == "crate":
                    yield path[1:]
                elif ups or module + path[:1] in self.code:
                    yield module[: len(module) - ups] + path[ups:]

    def home(self, path: Module) -> Module:
        """The module that defines what `path` names, past any re-exports."""
        module = next(path[:end] for end in range(len(path), -1, -1) if path[:end] in self.code)
        name = path[len(module) :][:1]
        for exported in self.paths(module, r"\bpub(?:\(\w+\))? use ([^;]+);"):
            if exported[-1:] == name:
                return self.home(exported)
        return module

    def imports(self, module: Module) -> set[Module]:
        statements = r"(?m)^ *use ([^;]+);", r"(?<!use )\b((?:crate|super)(?:::\w+)+)"
        return {self.home(path) for it in statements for path in self.paths(module, it)}


def import_faults(crate: Crate) -> Iterator[str]:
    # For each folder, what each of its files and folders imports among the others.
    graphs: dict[Module, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for module, file in crate.files.items():
        for imported in crate.imports(module) - {module, ()}:
            if LAYERS.index(imported[0]) < LAYERS.index(module[0]):
                yield f"{file} imports {'::'.join(imported)}, which lies above it"
            elif imported[0] == module[0]:
                own, other = (*module, "mod.rs"), (*imported, "mod.rs")
                depth = next(at for at, part in enumerate(own) if part != other[at])
                graphs[own[:depth]][own[depth]].add(other[depth])
    for folder, graph in graphs.items():
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as cycle:
            yield f"{'/'.join(folder)} has an import cycle: {' <- '.join(cycle.args[1])}"


def word_faults(crate: Crate) -> Iterator[str]:
    for module, file in crate.files.items():
        if module[:2] != ("base", "runtime") and (found := RUNTIME_ONLY.search(crate.code[module])):
            yield f"{file} uses {found[0]}, which only the runtime may"
        if module[0] == "exec" and (found := UNKNOWN_TO_THE_EXECUTOR.search(file.read_text())):
            yield f"{file} mentions '{found[0]}', which the executor must not know of"


if __name__ == "__main__":
    crate = Crate()
    sys.exit("\n".join([*import_faults(crate), *word_faults(crate)]) or None)
