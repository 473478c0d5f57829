"""The card of the five likeliest breeds."""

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
    pill,
    portrait_of,
    rounded,
    typeface,
)
from core.images import decode, to_jpeg
from core.verdict import WHOLE_PHOTO, Box

_OTHER_BAR = "#f2b27a"
# Upright, so that a long name has the whole width of a phone's screen.
_CARD_WIDTH = 960
_PORTRAIT = 540
_COLUMN_WIDTH = _CARD_WIDTH - 2 * MARGIN
_FIRST_ROW = MARGIN + _PORTRAIT + 156
_ROW_HEIGHT = 108
_BAR_HEIGHT = 22
_LABEL_SIZES = range(48, 29, -2)


class Bar(NamedTuple):
    """One row of the card. `share`, from 0 to 1, is drawn; `figure` is its wording, as "94%"."""

    label: str
    share: float
    figure: str


def draw_card(photo: bytes, title: str, bars: Sequence[Bar], box: Box = WHOLE_PHOTO) -> bytes:
    """The photo, cropped around `box`, above a title and up to five bars."""
    portrait = portrait_of(decode(photo, _PORTRAIT), box, _PORTRAIT)
    card = Image.new("RGB", (_CARD_WIDTH, _FIRST_ROW + len(bars) * _ROW_HEIGHT - 20), PAPER)
    card.paste(portrait, ((_CARD_WIDTH - _PORTRAIT) // 2, MARGIN), rounded(portrait.size, 32))

    draw = ImageDraw.Draw(card)
    title, font = fit(title, "Bold", range(56, 27, -2), _COLUMN_WIDTH)
    draw.text((MARGIN, MARGIN + _PORTRAIT + 76), title, INK, font, "ls")

    figure_font = typeface("Bold", 42)
    widest_figure = max((figure_font.getlength(bar.figure) for bar in bars), default=0)
    track = _COLUMN_WIDTH - round(widest_figure) - 20
    for row, bar in enumerate(bars):
        baseline = _FIRST_ROW + row * _ROW_HEIGHT
        weight, ink, colour = ("Medium", SOFT_INK, _OTHER_BAR) if row else ("Bold", INK, FIRST_BAR)
        label, font = fit(bar.label, weight, _LABEL_SIZES, _COLUMN_WIDTH)
        draw.text((MARGIN, baseline), label, INK, font, "ls")
        top = baseline + 20
        pill(card, Rect(MARGIN, top, track, _BAR_HEIGHT), TRACK)
        # A share too small for two round ends is cut off, so that it stays to scale.
        length = round(track * bar.share)
        filled = rounded((max(length, _BAR_HEIGHT), _BAR_HEIGHT), _BAR_HEIGHT // 2)
        card.paste(colour, (MARGIN, top), filled.crop((0, 0, length, _BAR_HEIGHT)))
        figure_end = (MARGIN + _COLUMN_WIDTH, top + _BAR_HEIGHT // 2)
        draw.text(figure_end, bar.figure, ink, figure_font, "rm")
    return to_jpeg(card)
