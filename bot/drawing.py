"""The pictures that the bot sends: pure functions from a photo and worded labels to a JPEG."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from core.images import decode, to_jpeg
from core.verdict import WHOLE_PHOTO, Box

Size = tuple[int, int]

_FONTS = Path(__file__).with_name("fonts")

_PAPER = "#fffaf2"
_INK = "#2a211b"
_SOFT_INK = "#6b5d51"
_TRACK = "#f1e7d8"
_FIRST_BAR = "#f0701e"
_OTHER_BAR = "#f2b27a"
# Bright enough to show on any photo and to take dark text.
_BOX_COLOURS = ("#ffb020", "#56b4e9", "#2fd0a0", "#f0e442", "#e89ac7", "#ff8a50")

# Telegram shows 1280 px without rescaling. The type is large because a phone shows a third of it.
_WIDTH = 1280
_MARGIN = 40
_PORTRAIT = 600
_COLUMN_LEFT = _MARGIN + _PORTRAIT + 44
_COLUMN_WIDTH = _WIDTH - _COLUMN_LEFT - _MARGIN - 4
_FIRST_ROW = 172
_ROW_HEIGHT = 104
_BAR_HEIGHT = 22
_LABEL_SIZES = range(36, 19, -2)

_MIN_HEIGHT = 320  # keeps a panorama within sendPhoto's ratio of 20, with room for six tags
_OUTLINE = 7
_TAG = 64


class Bar(NamedTuple):
    """One row of the card. `share`, from 0 to 1, is drawn; `figure` is its wording, as "94%"."""

    label: str
    share: float
    figure: str


class _Rect(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    def overlap(self, others: Iterable[_Rect]) -> int:
        """How many of their pixels it covers."""
        return sum(
            _shared(self.left, self.width, other.left, other.width)
            * _shared(self.top, self.height, other.top, other.height)
            for other in others
        )


def _shared(start: int, length: int, other_start: int, other_length: int) -> int:
    return max(0, min(start + length, other_start + other_length) - max(start, other_start))


def draw_card(photo: bytes, title: str, bars: Sequence[Bar], box: Box = WHOLE_PHOTO) -> bytes:
    """The photo, cropped around `box`, beside a title and up to five bars."""
    card = Image.new("RGB", (_WIDTH, _PORTRAIT + 2 * _MARGIN), _PAPER)
    portrait = _portrait(decode(photo, _PORTRAIT), box)
    card.paste(portrait, (_MARGIN, _MARGIN), _rounded(portrait.size, 32))

    draw = ImageDraw.Draw(card)
    title, font = _fit(title, "Bold", range(50, 27, -2), _COLUMN_WIDTH)
    draw.text((_COLUMN_LEFT, _MARGIN + 52), title, _INK, font, "ls")

    figure_font = _font("Bold", 32)
    widest_figure = max((figure_font.getlength(bar.figure) for bar in bars), default=0)
    track = _COLUMN_WIDTH - round(widest_figure) - 20
    for row, bar in enumerate(bars):
        baseline = _FIRST_ROW + row * _ROW_HEIGHT
        weight, ink, colour = (
            ("Medium", _SOFT_INK, _OTHER_BAR) if row else ("Bold", _INK, _FIRST_BAR)
        )
        label, font = _fit(bar.label, weight, _LABEL_SIZES, _COLUMN_WIDTH)
        draw.text((_COLUMN_LEFT, baseline), label, _INK, font, "ls")
        top = baseline + 20
        _pill(card, _Rect(_COLUMN_LEFT, top, track, _BAR_HEIGHT), _TRACK)
        # A share too small for two round ends is cut off, so that it stays to scale.
        length = round(track * bar.share)
        filled = _rounded((max(length, _BAR_HEIGHT), _BAR_HEIGHT), _BAR_HEIGHT // 2)
        card.paste(colour, (_COLUMN_LEFT, top), filled.crop((0, 0, length, _BAR_HEIGHT)))
        figure_end = (_COLUMN_LEFT + _COLUMN_WIDTH, top + _BAR_HEIGHT // 2)
        draw.text(figure_end, bar.figure, ink, figure_font, "rm")
    return to_jpeg(card)


def draw_boxes(photo: bytes, boxes: Sequence[Box], labels: Sequence[str] = ()) -> bytes:
    """The photo with its boxes numbered from 1, each with its label where that hides nobody."""
    picture = decode(photo, _WIDTH // 2)
    picture = _scaled(picture, _WIDTH / max(picture.size))
    canvas = _on_backdrop(
        picture, (max(picture.width, _MIN_HEIGHT), max(picture.height, _MIN_HEIGHT))
    )
    frames = [_frame(box, picture.size, canvas.size) for box in boxes]
    colours = [_BOX_COLOURS[index % len(_BOX_COLOURS)] for index in range(len(boxes))]
    for frame, colour in zip(frames[::-1], colours[::-1], strict=True):  # the first on top
        ring = _rounded((frame.width, frame.height), 20)
        hole = _rounded((frame.width - 2 * _OUTLINE, frame.height - 2 * _OUTLINE), 20 - _OUTLINE)
        ring.paste(0, (_OUTLINE, _OUTLINE), hole)
        canvas.paste(colour, (frame.left, frame.top), ring)

    # Every number gets its place before any label takes room.
    others = [frames[:index] + frames[index + 1 :] for index in range(len(frames))]
    tags: list[_Rect] = []
    for frame, subjects in zip(frames, others, strict=True):
        tags.append(_place_tag(frame, tags, subjects, canvas.size))
    draw = ImageDraw.Draw(canvas)
    for index, colour in enumerate(colours):
        label, font = " ".join(labels[index].split()) if labels else "", None
        obstacles = [*others[index], *tags[:index], *tags[index + 1 :]]
        if label and (found := _place_label(label, frames[index], obstacles, canvas.size)):
            tags[index], font = found
        tag = tags[index]
        middle = tag.top + _TAG // 2
        _pill(canvas, tag, colour)
        _pill(canvas, _Rect(tag.left + 6, tag.top + 6, _TAG - 12, _TAG - 12), _INK)
        draw.text((tag.left + _TAG // 2, middle), str(index + 1), _PAPER, _font("Bold", 36), "mm")
        if font:
            draw.text((tag.left + _TAG + 4, middle), label, _INK, font, "lm")
    return to_jpeg(canvas)


def _portrait(picture: Image.Image, box: Box) -> Image.Image:
    """A square that shows all of `box`. With no subject to go by, the edges may be trimmed."""
    left, top, right, bottom = box
    width, height = picture.size
    subject = max((right - left) * width, (bottom - top) * height)
    short = min(width, height)
    if box == WHOLE_PHOTO:
        side = max(short, 0.75 * subject)
    else:
        side = max(subject, min(short, max(1.3 * subject, 0.4 * short)))
    x0, x1 = _window((left + right) / 2 * width, side, width)
    y0, y1 = _window((top + bottom) / 2 * height, side, height)
    view = picture.crop((x0, y0, x1, y1))
    return _on_backdrop(_scaled(view, _PORTRAIT / max(view.size)), (_PORTRAIT, _PORTRAIT))


def _window(centre: float, length: float, limit: int) -> tuple[int, int]:
    length = _clamp(length, 1, limit)
    start = _clamp(centre - length / 2, 0, limit - length)
    return start, start + length


def _scaled(picture: Image.Image, scale: float) -> Image.Image:
    size = (max(1, round(picture.width * scale)), max(1, round(picture.height * scale)))
    return picture.resize(size, Image.Resampling.BICUBIC)


def _on_backdrop(picture: Image.Image, size: Size) -> Image.Image:
    """The picture in the middle of `size`, with a blur of itself in what is left."""
    if picture.size == size:
        return picture
    blur = picture.resize((40, 40), Image.Resampling.BOX).filter(ImageFilter.GaussianBlur(3))
    backdrop = blur.resize(size, Image.Resampling.BILINEAR)
    backdrop.paste(picture, ((size[0] - picture.width) // 2, (size[1] - picture.height) // 2))
    return backdrop


def _frame(box: Box, picture: Size, canvas: Size) -> _Rect:
    """A box in the canvas's pixels, grown where it is too small to outline."""
    left, top, right, bottom = box
    (x0, x1), (y0, y1) = (
        _window((outer - inner + (start + end) * inner) / 2, max((end - start) * inner, 44), outer)
        for start, end, inner, outer in zip(
            (left, top), (right, bottom), picture, canvas, strict=True
        )
    )
    return _Rect(x0, y0, x1 - x0, y1 - y0)


def _spots(frame: _Rect, width: int, canvas: Size) -> list[_Rect]:
    """Where a tag may sit: at the frame's corners, outside it for choice, or else mid-edge."""
    left, right = frame.left - _OUTLINE, frame.left + frame.width - width + _OUTLINE
    bottom = frame.top + frame.height
    outside = frame.top - _TAG + 2 * _OUTLINE, bottom - 2 * _OUTLINE
    return [
        _on_canvas(x, y, width, canvas)
        for rows in (outside, (frame.top, bottom - _TAG))
        for y in rows
        for x in (left, frame.left, right, right - _OUTLINE, (left + right) // 2)
    ]


def _on_canvas(x: int, y: int, width: int, canvas: Size) -> _Rect:
    return _Rect(
        _clamp(x, 6, canvas[0] - width - 6), _clamp(y, 6, canvas[1] - _TAG - 6), width, _TAG
    )


def _place_tag(
    frame: _Rect, taken: Sequence[_Rect], subjects: Sequence[_Rect], canvas: Size
) -> _Rect:
    """The free spot on the frame that hides least of other subjects, or else the nearest one."""
    step = _TAG + 4
    on_frame = sorted(_spots(frame, _TAG, canvas), key=lambda spot: spot.overlap(subjects))
    grid = [(x, y) for x in range(0, canvas[0], step) for y in range(0, canvas[1], step)]
    grid.sort(key=lambda spot: abs(spot[0] - frame.left) + abs(spot[1] - frame.top))
    spots = on_frame + [_on_canvas(x, y, _TAG, canvas) for x, y in grid]
    return next(spot for spot in spots if not spot.overlap(taken))


def _place_label(
    label: str, frame: _Rect, obstacles: Sequence[_Rect], canvas: Size
) -> tuple[_Rect, ImageFont.FreeTypeFont] | None:
    """A spot for the number with its whole label, in the largest type that covers no obstacle."""
    for size in range(34, 23, -2):
        font = _font("Bold", size)
        width = _TAG + round(font.getlength(label)) + 24
        for spot in _spots(frame, width, canvas) if width <= canvas[0] - 12 else ():
            if not spot.overlap(obstacles):
                return spot, font
    return None


def _clamp(value: float, low: int, high: int) -> int:
    return max(low, min(round(value), high))


def _fit(text: str, weight: str, sizes: range, width: int) -> tuple[str, ImageFont.FreeTypeFont]:
    """The text in the largest size that fits, or cut short in the smallest."""
    text = " ".join(text.split())  # a model's own breed names may hold line breaks
    for size in sizes:
        font = _font(weight, size)
        if font.getlength(text) <= width:
            return text, font
    while text and font.getlength(f"{text}…") > width:
        text = text[:-1].rstrip()
    return f"{text}…", font


@cache
def _font(weight: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_FONTS / f"Inter-{weight}.otf", size)


def _pill(canvas: Image.Image, rect: _Rect, colour: str) -> None:
    mask = _rounded((rect.width, rect.height), rect.height // 2)
    canvas.paste(colour, (rect.left, rect.top), mask)


def _rounded(size: Size, radius: int) -> Image.Image:
    """The mask of a rounded rectangle. Pillow's own has jagged corners."""
    mask = Image.new("L", size, 255)
    right, bottom = size[0] - radius, size[1] - radius
    corner = _corner(radius)
    mask.paste(corner, (0, 0))
    mask.paste(ImageOps.mirror(corner), (right, 0))
    mask.paste(ImageOps.flip(corner), (0, bottom))
    mask.paste(corner.rotate(180), (right, bottom))
    return mask


@cache
def _corner(radius: int) -> Image.Image:
    large = Image.new("L", (8 * radius, 8 * radius))
    ImageDraw.Draw(large).ellipse((0, 0, 16 * radius - 1, 16 * radius - 1), 255)
    return large.reduce(8)
