"""Cards of labelled square photos: a look-alike, a dog's candidates, a collection, a question."""

from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw

from bot.drawing.canvas import (
    FIRST_BAR,
    INK,
    MARGIN,
    PAPER,
    SOFT_INK,
    TRACK,
    Rect,
    fit,
    on_backdrop,
    pill,
    portrait_of,
    rounded,
    scaled,
    typeface,
)
from core.images import to_jpeg
from core.verdict import Box

_WIDTH = 960  # breed photos are 500 px wide, so more would only cost memory
_GAP = 18
_INNER_WIDTH = _WIDTH - 2 * MARGIN
_TITLE_HEIGHT = 80
_PROGRESS_HEIGHT = 54
_FOOTER_HEIGHT = 52


class Tile(NamedTuple):
    image: Image.Image | None
    """With none, a paw print stands in."""
    label: str = ""
    credit: Sequence[str] = ()
    box: Box | None = None
    """What to crop around. With none the photo is shown whole."""


def draw_tiles(
    rows: Sequence[Sequence[Tile]],
    *,
    columns: int,
    footer: str,
    title: str = "",
    progress: float | None = None,
    above: Image.Image | None = None,
) -> bytes:
    """Rows of tiles, under a title, a bar or a picture. A short row is centred."""
    side = (_INNER_WIDTH - (columns - 1) * _GAP) // columns
    size = 42 if columns <= 2 else 32
    labels = [[_wrapped(tile.label, size, side) for tile in row] for row in rows]
    heights = [side + _GAP + max(map(len, row)) * (size + 12) for row in labels]
    if above:
        above = scaled(above, min(_INNER_WIDTH / above.width, 760 / above.height))
    header = (
        _TITLE_HEIGHT * bool(title)
        + _PROGRESS_HEIGHT * (progress is not None)
        + (above.height + _GAP if above else 0)
    )
    card = Image.new("RGB", (_WIDTH, MARGIN + header + sum(heights) + _FOOTER_HEIGHT), PAPER)
    draw = ImageDraw.Draw(card)
    title, font = fit(title, "Bold", range(58, 29, -2), _INNER_WIDTH)
    draw.text((_WIDTH // 2, MARGIN + 46), title, INK, font, "ms")
    top = MARGIN + _TITLE_HEIGHT * bool(title)
    if progress is not None:
        pill(card, Rect(MARGIN, top, _INNER_WIDTH, 32), TRACK)
        pill(card, Rect(MARGIN, top, max(32, round(progress * _INNER_WIDTH)), 32), FIRST_BAR)
    if above:
        card.paste(above, ((_WIDTH - above.width) // 2, top), rounded(above.size, 28))

    top = MARGIN + header
    for row, row_labels, height in zip(rows, labels, heights, strict=True):
        left = (_WIDTH - len(row) * (side + _GAP) + _GAP) // 2
        for tile, lines in zip(row, row_labels, strict=True):
            card.paste(_square(tile, side), (left, top), rounded((side, side), 28))
            for number, line in enumerate(lines, 1):
                line, font = fit(line, "Bold", range(size, 19, -2), side)
                baseline = top + side + number * (size + 12) - 6
                draw.text((left + side // 2, baseline), line, INK, font, "ms")
            left += side + _GAP
        top += height
    draw.text((_WIDTH // 2, top + 24), footer, SOFT_INK, typeface("Medium", 32), "ms")
    return to_jpeg(card)


def _wrapped(label: str, size: int, width: int) -> list[str]:
    """The label on one line, or else on the two that are most alike in length."""
    words, font = label.replace("-", "-\0").replace(" ", " \0").split("\0"), typeface("Bold", size)
    if len(words) == 1 or font.getlength("".join(words).replace("\n", " ")) <= width:
        return [label] if label else []
    splits = (["".join(words[:at]), "".join(words[at:])] for at in range(1, len(words)))
    return min(splits, key=lambda lines: max(map(len, lines)))


def _square(tile: Tile, side: int) -> Image.Image:
    if tile.image is None:
        return _paw_print(side)
    if tile.box:
        square = portrait_of(tile.image, tile.box, side)
    else:
        square = on_backdrop(scaled(tile.image, side / max(tile.image.size)), (side, side))
    if credit := [line for line in tile.credit if line.strip()]:
        size = min(24, side // 18)
        top = side - len(credit) * (size + 4) - 12
        draw = ImageDraw.Draw(square, "RGBA")
        draw.rectangle((0, top, side, side), (0, 0, 0, 150))
        for number, line in enumerate(credit, 1):
            line, font = fit(line, "Medium", range(size, 10, -1), side - 24)
            draw.text((side // 2, top + number * (size + 4)), line, "white", font, "ms")
    return square


def _paw_print(side: int) -> Image.Image:
    large = Image.new("RGB", (800, 800), TRACK)
    draw = ImageDraw.Draw(large)
    draw.ellipse((270, 390, 530, 600), "#d9c5a8")
    for x, y in (215, 370), (335, 260), (465, 260), (585, 370):
        draw.ellipse((x - 52, y - 68, x + 52, y + 68), "#d9c5a8")
    return scaled(large, side / 800)
