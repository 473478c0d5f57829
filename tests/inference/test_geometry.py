from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from core.verdict import MAX_SUBJECTS, WHOLE_PHOTO
from inference.batches import in_batches
from inference.cascade.boxes import area, around, crop, overlap, shared_area, turned_box, within
from inference.cascade.decoded_photo import DecodedPhoto
from inference.cascade.detector import SAME_SUBJECT_OVERLAP, read_detections
from inference.cascade.screenshots import photo_area_on_phone, photo_area_on_wide_screen
from inference.model_files.catalogue import BY_ID, DETR

DOG, PERSON = DETR.classes.dog, DETR.classes.person
spans = st.tuples(st.floats(0, 1), st.floats(0, 1)).map(sorted)
boxes = st.builds(lambda x, y: (x[0], y[0], x[1], y[1]), spans, spans)
sizes = st.tuples(st.integers(1, 600), st.integers(1, 600))


@given(size=sizes, box=boxes, zoom_out=st.floats(1, 3))
def test_any_crop_of_any_image_fits_every_backbone(size, box, zoom_out):
    piece = crop(Image.new("RGB", size, "white"), box, zoom_out)
    assert piece.getextrema() == ((255, 255),) * 3  # nothing from outside the image
    for backbone in BY_ID.values():
        assert backbone.pixels(piece).shape == (backbone.side, backbone.side, 3)


@given(outer=boxes, inner=boxes)
def test_a_box_within_a_box_keeps_its_share(outer, inner):
    assert area(within(outer, inner)) == pytest.approx(area(outer) * area(inner), abs=1e-3)
    assert within(outer, WHOLE_PHOTO) == pytest.approx(outer, abs=1e-4)


@given(box=boxes, least=st.floats(0, 1))
def test_a_window_holds_its_box_and_lies_inside_the_picture(box, least):
    window = around(box, least)
    assert shared_area(window, box) == pytest.approx(area(box), abs=1e-9)
    assert shared_area(window, WHOLE_PHOTO) == pytest.approx(area(window), abs=1e-9)
    assert area(window) >= least**2 - 1e-9


@given(left=st.integers(0, 50), top=st.integers(0, 30), turns=st.integers(0, 7))
def test_a_box_on_a_turned_photo_leads_back_to_the_same_pixels(left, top, turns):
    image = Image.new("L", (64, 40))
    image.paste(255, (left, top, left + 8, top + 5))
    photo = DecodedPhoto(b"", WHOLE_PHOTO, image).turned(turns)
    seen = tuple(np.divide(photo.image.getbbox(), photo.image.size * 2))
    in_file = np.divide(image.getbbox(), image.size * 2)
    assert photo.in_file(seen) == pytest.approx(in_file, abs=1e-3)
    assert turned_box(tuple(in_file), turns) == pytest.approx(seen)


def read_scene(queries):
    return read_detections(queries, DETR.classes)


def query(kind, centre, size, confidence=0.99):
    row = np.zeros(96, np.float32)
    row[:4] = (*centre, size, size)
    row[4 + kind] = confidence
    return row


def test_weak_detections_are_small_and_likeliest_first():
    places = [((0.2, 0.2), 0.1, 0.001), ((0.5, 0.5), 0.8, 0.1), ((0.8, 0.8), 0.1, 0.02)]
    found = read_scene(np.stack([query(DOG, *place) for place in places])).weak_dogs
    assert [detection.confidence for detection in found] == pytest.approx([0.02, 0.001])


def test_bystanders_and_repeats_are_left_out():
    scene = read_scene(
        np.stack(
            [
                query(PERSON, (0.8, 0.2), 0.2),
                query(PERSON, (0.3, 0.5), 0.5),
                query(PERSON, (0.31, 0.5), 0.5, confidence=0.9),
                query(PERSON, (0.7, 0.7), 0.4),
                query(PERSON, (0.5, 0.5), 0.9, confidence=0.4),
                query(DOG, (0.5, 0.9), 0.1),
            ]
        )
    )
    assert [area(person.box) for person in scene.people] == pytest.approx([0.25, 0.16])
    assert [area(dog.box) for dog in scene.animals] == pytest.approx([0.01])


@pytest.mark.parametrize(("confidence", "dogs"), [(0.9, 1), (0.995, 2)])
def test_a_box_inside_a_dog_is_its_head_unless_the_detector_is_certain(confidence, dogs):
    rows = [query(DOG, (0.5, 0.5), 0.8, 0.999), query(DOG, (0.4, 0.4), 0.4, confidence)]
    assert len(read_scene(np.stack(rows)).animals) == dogs


@given(seed=st.integers(0, 10_000))
def test_a_crowd_gives_a_few_distinct_subjects(seed):
    rng = np.random.default_rng(seed)
    rows = [query(DOG, rng.random(2), rng.uniform(0.05, 0.9)) for _ in range(40)]
    found = [animal.box for animal in read_scene(np.stack(rows)).animals]
    assert 1 <= len(found) <= MAX_SUBJECTS
    assert all(0 <= edge <= 1 for box in found for edge in box)
    assert all(overlap(a, b) < SAME_SUBJECT_OVERLAP for n, a in enumerate(found) for b in found[:n])


def noise(size):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8))


@given(top=st.integers(40, 300), height=st.integers(120, 240), dark=st.booleans())
def test_the_photo_is_found_in_a_screenshot(top, height, dark):
    screen = Image.new("RGB", (270, 585), "#111" if dark else "white")
    for y in range(5, 585, 24):
        ImageDraw.Draw(screen).text((8, y), "Liked by 214 others, 3 hours ago", "grey")
    screen.paste(noise((270, height)), (0, top))
    assert overlap(photo_area_on_phone(screen), (0, top / 585, 1, (top + height) / 585)) > 0.9


@pytest.mark.parametrize(
    "image", [noise((270, 585)), Image.new("RGB", (270, 585)), noise((1, 900))]
)
def test_other_tall_pictures_are_kept_whole(image):
    assert photo_area_on_phone(image) == WHOLE_PHOTO


def test_on_a_wide_screen_only_a_rectangle_is_a_photo():
    screen, studio = Image.new("RGB", (640, 400), "white"), Image.new("RGB", (640, 400), "white")
    screen.paste(noise((320, 200)), (160, 40))
    assert overlap(photo_area_on_wide_screen(screen), (0.25, 0.1, 0.75, 0.6)) > 0.9
    ImageDraw.Draw(studio).polygon([(100, 380), (320, 20), (540, 380)], "brown")
    studio.paste(noise((640, 400)), mask=studio.convert("L").point(lambda v: 255 * (v < 255)))
    assert photo_area_on_wide_screen(studio) == WHOLE_PHOTO


@given(
    items=st.lists(st.integers(), max_size=30), size=st.integers(1, 8), at_once=st.integers(1, 4)
)
def test_batches_keep_their_order(items, size, at_once):
    sizes = SimpleNamespace(batch_size=size, batches_at_once=at_once)
    answers = in_batches(lambda batch: [(item, len(batch) <= size) for item in batch], items, sizes)
    assert list(answers) == [(item, True) for item in items]
