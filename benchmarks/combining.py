"""What combining several photos of one dog gains: `python -m benchmarks.combining FILE`.

FILE is the output of `dogbot identify --json` on the test sets `same-dog` and `pets`. The first
has no breeds, so photos of one breed from the second stand in for photos of one dog.
"""

import csv
import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean

from bot.combining import combine, may_be_one_dog, shows_one_dog
from core.verdict import Verdict

SHARED = Path(__file__).resolve().parents[2] / "shared"
Photo = tuple[str, Verdict]
"""The right breed, and the model's verdict."""


def _groups(verdicts: dict[Path, Verdict], folder: str, name: str) -> list[list[Photo]]:
    groups = defaultdict(list)
    with (SHARED / folder / "index.csv").open(encoding="utf-8") as index:
        for row in csv.DictReader(index):
            verdict = verdicts.get(SHARED / folder / row["path"])
            if row["set"] == name and verdict and shows_one_dog(verdict):
                groups[row["group"] or row["breeds"]].append((row["breeds"], verdict))
    return list(groups.values())


def _share(outcomes: Iterable[bool]) -> str:
    listed = list(outcomes)
    return f"{fmean(listed):.0%} of {len(listed)}" if listed else "none"


def _is_right(breeds: str, verdict: Verdict) -> bool:
    return verdict.breeds[0].id in breeds.split("|")


def _report(groups: Sequence[Sequence[Photo]]) -> None:
    alone = [photo for group in groups for photo in group]
    print("  1 photo: right", _share(_is_right(*photo) for photo in alone))
    for size in 2, 3, 4:
        albums = [(g[0][0], [v for _, v in c]) for g in groups for c in combinations(g, size)]
        combined = [(breeds, combine(album)) for breeds, album in albums]
        print(
            f"  {size} photos: right {_share(_is_right(*each) for each in combined)};",
            f"singly {_share(_is_right(breeds, v) for breeds, album in albums for v in album)};",
            f"right when sure {_share(_is_right(*each) for each in combined if each[1].sure)};",
            f"taken for one dog {_share(may_be_one_dog(album) for _, album in albums)}",
        )
    added = [(a, b) for g in groups for a in g for b in g if a is not b and not a[1].sure]
    print(
        f"  Unsure: right {_share(_is_right(*first) for first, _ in added)};",
        f"with one more {_share(_is_right(a[0], combine([a[1], b[1]])) for a, b in added)}",
    )
    pairs = ([a[1], b[1]] for a, b in combinations(alone, 2) if a[0] != b[0])
    print("  Two breeds taken for one dog:", _share(map(may_be_one_dog, pairs)))


def main(file: Path) -> None:
    lines = map(json.loads, file.read_text("utf-8").splitlines())
    verdicts = {
        Path(line["file"]).resolve(): Verdict(model="", subjects=line.get("subjects", ()))
        for line in lines
    }
    print("same-dog")
    for photos in _groups(verdicts, "photos", "same-dog"):
        album = [verdict for _, verdict in photos]
        answers = len({verdict.breeds[0].id for verdict in album})
        print(f"  {len(album)} photos: {answers} breeds singly; one dog: {may_be_one_dog(album)}")
    print("pets")
    _report(_groups(verdicts, "everyday", "pets"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
