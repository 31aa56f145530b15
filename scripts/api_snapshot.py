"""Compares the public API with its snapshot, or with --write replaces that.

A line that disappears breaks somebody's program. `scripts/check-api` builds what this reads.
"""

import argparse
import difflib
import html
import importlib
import inspect
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

SNAPSHOTS = Path(__file__).resolve().parents[1] / "tests/api"
# The compiler adds others from release to release.
AUTO_TRAITS = ("Send", "Sync", "Unpin")
SPECIAL_METHODS = ("__len__", "__getitem__", "__next__", "__enter__", "__reduce__")


def plain(markup: str) -> str:
    markup = re.sub(r'<a href="#" class="tooltip".*?</a>|<summary.*?</summary>', "", markup)
    text = " ".join(html.unescape(re.sub(r"<[^>]+>", "", markup.replace("<div", " <div"))).split())
    return text.replace("( ", "(").replace(", )", ")").replace(",)", ")")


def rust(docs: Path) -> Iterator[str]:
    for page in sorted(docs.rglob("*.*.html")):
        text = re.split('id="(?:blanket-implementations|aliased-type)"', page.read_text())[0]
        name = "::".join([*page.relative_to(docs).parts[:-1], page.name.split(".")[1]])
        for declaration in re.findall(r'<pre class="rust item-decl">(.*?)</pre>', text, re.S):
            whole = plain(declaration)
            if page.name.startswith("trait."):
                whole = re.sub(r" ?//.*?(?=type|const|fn|})", " ", whole)
            head, _, body = whole.partition(" {")
            is_list = page.name.startswith("enum.")
            yield f"{name}: {head if is_list else whole}"
            variants = body.rstrip(" },").split(", ") if is_list else []
            yield from (f"{name}: {variant.strip()}" for variant in variants)
        text, _, automatic = text.partition('id="synthetic-implementations"')
        own, _, of_traits = text.partition('id="trait-implementations"')
        headers = re.findall(r'<h[34] class="code-header">(.*?)</h[34]>', own, re.S)
        headers += re.findall(r'<h3 class="code-header">(.*?)</h3>', of_traits, re.S)
        headers += re.findall(r'<h4 class="code-header">(type .*?)</h4>', of_traits, re.S)
        yield from (f"{name}: {plain(it)}" for it in headers if "Structural" not in it)
        for header in map(plain, re.findall(r'code-header">(impl.*?)</h3>', automatic, re.S)):
            yield from (f"{name}: {it}" for it in AUTO_TRAITS if f" {it} for " in header)


def command_line(program: Path) -> Iterator[str]:
    def help_of(*words: str) -> str:
        return subprocess.check_output([program, *words, "-h"], text=True)

    for command in re.findall(r"^  ([a-z]+)  ", help_of(), re.M):
        if command != "help":
            text = help_of(command)
            flags = re.findall(
                r"^ +((?:-\w, )?--?[\w-]+(?: <[^>]+>)?|[<\[][A-Z]+[>\]])", text, re.M
            )
            values = re.findall(r"possible values: ([^\]]+)\]", " ".join(text.split()))
            yield from (f"{command} {it}" for it in flags)
            yield from (f"{command} takes {it}" for group in values for it in group.split(", "))


def signature(function: object) -> str:
    """Without its types, whose text differs between versions of Python and NumPy."""
    try:
        whole = inspect.signature(function)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return ""
    bare = [it.replace(annotation=it.empty) for it in whole.parameters.values()]
    return str(whole.replace(parameters=bare, return_annotation=whole.empty))


def python() -> Iterator[str]:
    for module in map(importlib.import_module, ["simjoin", "simjoin.sklearn", "simjoin.dask"]):
        for name in module.__all__:
            item, path = getattr(module, name), f"{module.__name__}.{name}"
            kind = item if inspect.isclass(item) else type(item)
            # Only simjoin makes the results, and those are the data classes.
            fields = list(getattr(kind, "__dataclass_fields__", []))
            yield path + ("" if fields or name == "Batches" else signature(item))
            ours = [it for it in kind.__mro__ if it.__module__.startswith("simjoin")]
            for member in {*fields, *(member for it in ours for member in vars(it))}:
                is_public = not member.startswith(("_", "set_")) or member in SPECIAL_METHODS
                if is_public:
                    yield f"{path}.{member}{signature(getattr(item, member, None))}"


def python_instances() -> Iterator[str]:
    """What no class in `__all__` shows."""
    package = importlib.import_module("simjoin")
    for path, item in [
        ("simjoin.Haversine.lat_lon()", package.Haversine.lat_lon()),
        ("simjoin.KDTree()", package.KDTree([[0.0]])),
    ]:
        members = set(dir(item)) - set(dir(package.KDTree))
        yield from (f"{path}.{it}{signature(getattr(item, it))}" for it in members if it[0] != "_")


def only_adds_keywords(old: str, new: str) -> bool:
    """Whether the Python signature `new` is `old` with more optional keyword arguments."""
    (old_head, old_keywords), (new_head, new_keywords) = map(split_keywords, (old, new))
    added = new_keywords - old_keywords
    return old_head == new_head and old_keywords < new_keywords and all("=" in it for it in added)


def split_keywords(line: str) -> tuple[str, set[str]]:
    head, _, keywords = line.removesuffix(")\n").partition("*, ")
    return head.removesuffix(", "), set(filter(None, keywords.split(", ")))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", type=Path, help="cargo's target folder")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    differences: list[str] = []
    for name, found in [
        ("rust", rust(options.target / "doc/simjoin")),
        ("command-line", command_line(options.target / "debug/simjoin")),
        ("python", iter([*python(), *python_instances()])),
    ]:
        path, now = SNAPSHOTS / f"{name}.txt", {f"{line}\n" for line in found}
        stored = path.read_text().splitlines(keepends=True)
        # An older signature still holds, and stays in the snapshot, while its calls all work.
        older = {old for old in {*stored} - now if any(only_adds_keywords(old, it) for it in now)}
        lines = sorted(now | older)
        if options.write:
            path.write_text("".join(lines))
        else:
            differences += difflib.unified_diff(stored, lines, path.name, "now", n=0)
    sys.stdout.writelines(differences)
    return int(bool(differences))


if __name__ == "__main__":
    sys.exit(main())
