"""A photo with its subjects framed and numbered."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from bot.drawing.canvas import (
    INK,
    PAPER,
    WIDTH,
    Rect,
    Size,
    clamp,
    on_backdrop,
    pill,
    rounded,
    scaled,
    typeface,
    window,
)
from core.images import decode, to_jpeg
from core.verdict import Box

# Bright enough to show on any photo and to take dark text.
_BOX_COLOURS = ("#ffb020", "#56b4e9", "#2fd0a0", "#f0e442", "#e89ac7", "#ff8a50")
_MIN_HEIGHT = 320  # keeps a panorama within sendPhoto's ratio of 20, with room for six tags
_OUTLINE = 7
_TAG = 64


def draw_boxes(photo: bytes, boxes: Sequence[Box], labels: Sequence[str] = ()) -> bytes:
    return to_jpeg(with_boxes(photo, boxes, labels))


def with_boxes(photo: bytes, boxes: Sequence[Box], labels: Sequence[str] = ()) -> Image.Image:
    """The photo with its boxes numbered from 1, each with its label where that hides nobody."""
    picture = decode(photo, WIDTH // 2)
    picture = scaled(picture, WIDTH / max(picture.size))
    canvas = on_backdrop(
        picture, (max(picture.width, _MIN_HEIGHT), max(picture.height, _MIN_HEIGHT))
    )
    frames = [_frame(box, picture.size, canvas.size) for box in boxes]
    colours = [_BOX_COLOURS[index % len(_BOX_COLOURS)] for index in range(len(boxes))]
    for frame, colour in zip(frames[::-1], colours[::-1], strict=True):  # the first on top
        ring = rounded((frame.width, frame.height), 20)
        hole = rounded((frame.width - 2 * _OUTLINE, frame.height - 2 * _OUTLINE), 20 - _OUTLINE)
        ring.paste(0, (_OUTLINE, _OUTLINE), hole)
        canvas.paste(colour, (frame.left, frame.top), ring)

    # Every number gets its place before any label takes room.
    others = [frames[:index] + frames[index + 1 :] for index in range(len(frames))]
    tags: list[Rect] = []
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
        pill(canvas, tag, colour)
        pill(canvas, Rect(tag.left + 6, tag.top + 6, _TAG - 12, _TAG - 12), INK)
        draw.text((tag.left + _TAG // 2, middle), str(index + 1), PAPER, typeface("Bold", 36), "mm")
        if font:
            draw.text((tag.left + _TAG + 4, middle), label, INK, font, "lm")
    return canvas


def _frame(box: Box, picture: Size, canvas: Size) -> Rect:
    """A box in the canvas's pixels, grown where it is too small to outline."""
    left, top, right, bottom = box
    (x0, x1), (y0, y1) = (
        window((outer - inner + (start + end) * inner) / 2, max((end - start) * inner, 44), outer)
        for start, end, inner, outer in zip(
            (left, top), (right, bottom), picture, canvas, strict=True
        )
    )
    return Rect(x0, y0, x1 - x0, y1 - y0)


def _spots(frame: Rect, width: int, canvas: Size) -> list[Rect]:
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


def _on_canvas(x: int, y: int, width: int, canvas: Size) -> Rect:
    return Rect(clamp(x, 6, canvas[0] - width - 6), clamp(y, 6, canvas[1] - _TAG - 6), width, _TAG)


def _place_tag(frame: Rect, taken: Sequence[Rect], subjects: Sequence[Rect], canvas: Size) -> Rect:
    """The free spot on the frame that hides least of other subjects, or else the nearest one."""
    step = _TAG + 4
    on_frame = sorted(_spots(frame, _TAG, canvas), key=lambda spot: spot.overlap(subjects))
    grid = [(x, y) for x in range(0, canvas[0], step) for y in range(0, canvas[1], step)]
    grid.sort(key=lambda spot: abs(spot[0] - frame.left) + abs(spot[1] - frame.top))
    spots = on_frame + [_on_canvas(x, y, _TAG, canvas) for x, y in grid]
    return next(spot for spot in spots if not spot.overlap(taken))


def _place_label(
    label: str, frame: Rect, obstacles: Sequence[Rect], canvas: Size
) -> tuple[Rect, ImageFont.FreeTypeFont] | None:
    """A spot for the number with its whole label, in the largest type that covers no obstacle."""
    for size in range(34, 23, -2):
        font = typeface("Bold", size)
        width = _TAG + round(font.getlength(label)) + 24
        for spot in _spots(frame, width, canvas) if width <= canvas[0] - 12 else ():
            if not spot.overlap(obstacles):
                return spot, font
    return None
