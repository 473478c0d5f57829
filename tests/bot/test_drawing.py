from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageChops

from bot.drawing.boxes import _place_tag, draw_boxes
from bot.drawing.canvas import Rect, fit, typeface
from bot.drawing.ranking import _COLUMN_WIDTH, _LABEL_SIZES, Bar, draw_card
from core.breeds import LANGUAGES, breeds
from core.errors import BadImageError
from core.verdict import MAX_SUBJECTS

BARS = [Bar("Pug", 0.8, "80%"), Bar("Мопс", 0.2, "20%"), Bar("Löwchen", 0, "<1%")]
GREY, BLUE = (90, 90, 90), (0, 0, 255)

sides = st.sampled_from([1, 2, 40, 300, 800, 9000])
sizes = st.tuples(sides, sides).filter(lambda size: size != (9000, 9000))
spans = st.tuples(st.floats(0, 1), st.floats(0, 1)).map(sorted)
boxes = st.tuples(spans, spans).map(lambda xy: (xy[0][0], xy[1][0], xy[0][1], xy[1][1]))


def photo(size=(800, 600), subject=None):
    picture = Image.new("RGB", size, GREY)
    if subject:
        picture.paste(BLUE, subject)
    file = BytesIO()
    picture.save(file, "JPEG")
    return file.getvalue()


def opened(data):
    picture = Image.open(BytesIO(data), formats=["JPEG"])
    assert len(data) < 10_000_000
    assert sum(picture.size) <= 10_000
    assert max(picture.size) <= 20 * min(picture.size)
    return picture


def area_of(picture, colour):
    """The bounding box of what has about this colour."""
    difference = ImageChops.difference(picture, Image.new("RGB", picture.size, colour))
    red, green, blue = difference.split()
    worst = ImageChops.lighter(red, ImageChops.lighter(green, blue))
    return worst.point(lambda value: 255 * (value < 14)).getbbox()


@settings(max_examples=25)
@given(sizes, st.lists(boxes, min_size=1, max_size=MAX_SUBJECTS), st.text(max_size=80))
def test_any_photo_boxes_and_text_give_what_telegram_accepts(size, subjects, text):
    data = photo(size)
    card = opened(draw_card(data, text, [Bar(text, 1, "100%")] * 5, subjects[0]))
    assert card.size == (960, 1256)
    assert max(opened(draw_boxes(data, subjects, [text] * len(subjects))).size) == 1280


def test_a_bar_is_as_long_as_its_share():
    def length(share):
        left, _, right, _ = area_of(opened(draw_card(photo(), "", [Bar("", share, "")])), "#f0701e")
        return right - left

    assert length(0.25) == pytest.approx(length(1) / 4, abs=6)


def test_the_card_shows_a_subject_at_the_edge_whole_and_unsquashed():
    data = photo((1600, 600), subject=(1400, 200, 1600, 400))
    card = opened(draw_card(data, "Top 5", BARS, (0.875, 1 / 3, 1, 2 / 3)))
    left, top, right, bottom = area_of(card, BLUE)
    assert right - left == pytest.approx(bottom - top, abs=6)
    assert right - left > 400


def test_a_box_is_drawn_where_its_subject_is():
    picture = opened(draw_boxes(photo(), [(0.25, 0.5, 0.75, 0.9)]))
    assert picture.size == (1280, 960)
    below_the_tag = picture.crop((0, 560, 1280, 960))
    assert area_of(below_the_tag, "#ffb020") == pytest.approx((320, 0, 960, 864 - 560), abs=4)


def test_a_label_is_drawn_only_where_it_fits_whole():
    def drawn(box, labels):
        return draw_boxes(photo(), [box], labels)

    for box in (0.1, 0.2, 0.5, 0.9), (0.9, 0.2, 1, 0.9):
        assert drawn(box, ["Labrador Retriever"]) != drawn(box, [])
        assert drawn(box, ["Labrador Retriever" * 9]) == drawn(box, [])


@pytest.mark.parametrize(
    "labelled",
    [(0.05, 0.5, 0.28, 0.9), (0.72, 0.5, 0.85, 0.9), (0.3, 0.82, 0.7, 1), (0.2, 0.1, 0.5, 0.6)],
    ids=["to its left", "to its right", "below it", "across its corner"],
)
def test_neither_label_nor_number_covers_another_subject(labelled):
    def inside_the_other(label):
        picture = opened(draw_boxes(photo(), [labelled, (0.3, 0.2, 0.7, 0.8)], [label, ""]))
        return picture.crop((400, 224, 880, 752))

    with_label = inside_the_other("Staffordshire Bull Terrier")
    assert ImageChops.difference(with_label, inside_the_other("")).getbbox() is None
    assert area_of(with_label, "#2a211b") is None


@pytest.mark.parametrize("canvas", [(1280, 320), (320, 1280)])
def test_no_number_hides_another(canvas):
    tags = []
    for _ in range(MAX_SUBJECTS):
        tags.append(_place_tag(Rect(0, 0, 44, 44), tags, [], canvas))
    covered = Image.new("1", canvas)
    for left, top, width, height in tags:
        covered.paste(1, (left, top, left + width, top + height))
    assert covered.histogram()[0] == 1280 * 320 - sum(tag.width * tag.height for tag in tags)


@pytest.mark.parametrize("weight", ["Medium", "Bold"])
def test_every_breeds_name_can_be_drawn_whole(weight):
    names = {breed.name_in(language) for breed in breeds().values() for language in LANGUAGES}
    font = typeface(weight, 36)
    missing_glyph = bytes(font.getmask("\u4e00"))
    assert [
        char for char in set("".join(names)) if bytes(font.getmask(char)) == missing_glyph
    ] == []
    longest = sorted(names, key=len)[-40:]
    assert [
        name for name in longest if fit(name, weight, _LABEL_SIZES, _COLUMN_WIDTH)[0] != name
    ] == []


def test_line_breaks_in_a_label_are_spaces():
    def card(label):
        return draw_card(photo(), "", [Bar(label, 1, "")])

    assert card("Shelter\nmix\x1e") == card("Shelter mix")


def test_what_is_not_a_photo_is_refused():
    with pytest.raises(BadImageError):
        draw_card(b"words", "Top 5", BARS)
