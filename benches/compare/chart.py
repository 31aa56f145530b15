"""Draws docs/speed.svg from the first table of results in docs/benchmarks.md."""

import math
import re

from ours import ROOT

# A dagger marks a peer's time that is scaled up from some of the queries.
ROW = re.compile(
    r"^\| ([A-Z]\d) \| ([^|]+) \|(?:[^|]*\|){2} ([^|]+?), [\d.,]+(†?) \| ([\d.,]+) \|", re.M
)
WIDTH, LABELS, BARS, LINE = 900, 350, 390, 20
TICKS = [0.3, 1, 3, 10, 30, 100, 300, 1000, 5000]


def place(ratio: float) -> float:
    return LABELS + BARS * math.log(ratio / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])


def main() -> None:
    rows = ROW.findall((ROOT / "docs/benchmarks.md").read_text())
    bottom = LINE * (len(rows) + 2)
    shapes = [
        f'<rect width="{WIDTH}" height="{bottom + 3 * LINE}" fill="white"/>',
        f'<text x="{LABELS}" y="{LINE}" font-weight="bold">Times as fast as the best peer</text>',
        f'<text x="{LABELS}" y="{bottom + 2 * LINE}">† Scaled up from some of the queries</text>',
    ]
    for tick in TICKS:
        shapes += [
            f'<path d="M{place(tick):.0f} {LINE + 12}V{bottom}" stroke="#ddd"/>',
            f'<text x="{place(tick):.0f}" y="{bottom + 16}" text-anchor="middle">{tick}</text>',
        ]
    for line, (name, job, peer, dagger, ratio) in enumerate(rows, 2):
        # A bar starts at 1, and points left where the peer is faster.
        top, (start, end) = LINE * line, sorted([place(1), place(float(ratio.replace(",", "")))])
        shapes += [
            f'<text x="8" y="{top + 12}">{name}</text><text x="36" y="{top + 12}">{job}</text>',
            f'<rect x="{start:.0f}" y="{top}" width="{end - start:.0f}" height="15" fill="#27a"/>',
            f'<text x="{end + 6:.0f}" y="{top + 12}">{ratio} × {peer}{dagger}</text>',
        ]
    size, font = f'viewBox="0 0 {WIDTH} {bottom + 3 * LINE}"', 'font-family="sans-serif"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font} font-size="12">'
    (ROOT / "docs/speed.svg").write_text("\n".join([head, *shapes, "</svg>\n"]))


if __name__ == "__main__":
    main()
