import io
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from core.breeds import breeds
from core.errors import ImageFault
from core.verdict import Kind, NotADog
from inference.assembly import assemble
from inference.cascade.boxes import overlap
from inference.cascade.classifier import ClassifiedCrop, Classifier, Scores
from inference.cascade.detector import Detector
from inference.cascade.scenes import find_subjects
from inference.loading import load_runtimes
from inference.model_files.catalogue import SHIPPED
from inference.model_files.folder import read_model
from inference.runtimes import LoadedBackbone


def jpeg(image, **options):
    file = io.BytesIO()
    image.save(file, **({"format": "JPEG", "quality": 90} | options))
    return file.getvalue()


def ask(recognizer, image):
    return recognizer.identify([jpeg(image)])[0]


def best(verdict):
    return [subject.breeds[0].id for subject in verdict.subjects]


@pytest.fixture(scope="module")
def photo_of(test_photos):
    """The first test photo of a breed, a group or a source."""
    photos = [p for name in ("common", "people", "others") for p in test_photos(name, 1000)]
    return lambda word: next(p for p in photos if word in (*p.breeds, p.group, p.source)).open(448)


@pytest.fixture(params=["default", "densenet"])
def model(request):
    return request.getfixturevalue(request.param)


def test_a_bad_file_does_not_fail_its_batch(model, photo_of):
    pug = jpeg(photo_of("pug"))
    first, text, empty, last = model.identify([pug, b"hello", b"", pug])
    assert text == empty == ImageFault.NOT_AN_IMAGE
    assert first == last == model.identify([pug])[0]
    assert (first.kind, best(first)) == (Kind.DOG, ["pug"])


@pytest.mark.parametrize("size", [(1, 1), (1, 5000), (5000, 1), (800, 600)])
def test_a_blank_picture_shows_nothing(model, size):
    verdict = ask(model, Image.new("RGB", size, "white"))
    assert (verdict.kind, verdict.breeds, verdict.sure) == (Kind.OTHER, (), False)


@pytest.mark.parametrize("name", ["transparent.png", "rot0mir0.avif", "iss634.webp"])
def test_graphics_and_lettered_landscapes_get_no_breed(model, shared, name):
    assert model.identify([(shared / "formats" / name).read_bytes()])[0].kind is Kind.OTHER


def test_a_person_gets_only_well_known_breeds_and_always_the_same(model, photo_of):
    file = jpeg(photo_of("lfw"))
    verdict = model.identify([file], top=1000)[0]
    assert (verdict.kind, verdict.sure) == (Kind.HUMAN, False)
    assert {g.id for g in verdict.breeds} == {b.id for b in breeds().values() if b.lookalike}
    assert sum(guess.probability for guess in verdict.breeds) == pytest.approx(1, abs=1e-3)
    assert model.identify([file, file], top=1000) == [verdict, verdict]


def test_a_dog_gets_every_breed_best_first(model, photo_of):
    guesses = model.identify([jpeg(photo_of("beagle"))], top=1000)[0].breeds
    chances = [guess.probability for guess in guesses]
    assert {guess.id for guess in guesses} == set(breeds())
    assert chances == sorted(chances, reverse=True)
    assert sum(chances) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("word", "named"),
    [("cat", NotADog.CAT), ("wild-canid", NotADog.WOLF_OR_FOX), ("wolf_plushie", NotADog.TOY)],
)
def test_cats_wolves_and_toys_are_named(default, photo_of, word, named):
    verdict = ask(default, photo_of(word))
    assert (verdict.kind, verdict.not_a_dog) == (Kind.OTHER, named)


def test_files_as_people_save_them_give_the_clean_answer(model, photo_of):
    pug = photo_of("pug")
    sideways = Image.Exif()
    sideways[0x0112] = 6
    files = [
        jpeg(pug.transpose(Image.Transpose.ROTATE_90), exif=sideways),
        jpeg(pug.convert("CMYK")),
        jpeg(pug)[:-300],
        jpeg(pug.convert("RGBA"), format="PNG"),
        jpeg(pug, format="GIF", save_all=True, append_images=[ImageOps.mirror(pug)]),
        jpeg(pug, format="AVIF"),
    ]
    assert [best(verdict) for verdict in model.identify(files)] == [["pug"]] * len(files)


@pytest.mark.parametrize("background", ["white", "#121212"])
def test_a_tall_screenshot_gives_its_photos_answer(model, photo_of, background):
    screen = Image.new("RGB", (1080, 2340), background)
    for y in range(1150, 2300, 90):
        ImageDraw.Draw(screen).text((40, y), "What a good boy, I love him", "grey", font_size=44)
    screen.paste(ImageOps.fit(photo_of("dalmatian"), (800, 800)), (140, 250))
    verdict = ask(model, screen)
    assert best(verdict) == ["dalmatian"]
    assert overlap(verdict.subjects[0].box, (0.13, 0.107, 0.87, 0.449)) > 0.5


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_photo_gets_the_upright_answer(model, photo_of, turns):
    upright = photo_of("beagle")
    assert best(ask(model, upright.rotate(90 * turns, expand=True))) == ["beagle"]


def test_a_dog_at_one_end_of_a_panorama_is_boxed_there(model, photo_of):
    panorama = ImageOps.fit(Image.effect_noise((90, 20), 30).convert("RGB"), (1800, 400))
    panorama.paste(ImageOps.fit(photo_of("beagle"), (400, 400)), (1300, 0))
    verdict = ask(model, panorama)
    assert best(verdict) == ["beagle"]
    assert overlap(verdict.subjects[0].box, (1300 / 1800, 0, 1700 / 1800, 1)) > 0.4


@pytest.mark.parametrize("breed", ["irish-terrier", "maltese", "briard"])
def test_dogs_of_one_breed_in_one_photo_are_each_answered(default, shared, breed):
    [verdict] = default.identify([(shared / f"photos/test/seed133/{breed}/002.webp").read_bytes()])
    assert [subject.kind for subject in verdict.subjects].count(Kind.DOG) > 1


@pytest.mark.parametrize(("name", "dogs"), [("scenes/018", 1), ("scenes/012", 2)])
def test_each_dog_is_answered_once(default, shared, name, dogs):
    """The second photo has a white dog behind the brown one, though its boxes leave that out."""
    [verdict] = default.identify([(shared / f"photos/test/{name}.webp").read_bytes()])
    assert [subject.kind for subject in verdict.subjects].count(Kind.DOG) == dogs


@pytest.mark.parametrize("name", ["scenes/005", "scenes/012", "others/082"])
def test_a_hand_a_back_or_a_desk_gets_no_look_alike(default, shared, name):
    [verdict] = default.identify([(shared / f"photos/test/{name}.webp").read_bytes()])
    assert Kind.HUMAN not in [subject.kind for subject in verdict.subjects]


def test_several_subjects_are_each_answered_dogs_first(default, photo_of):
    row = Image.new("RGB", (1200, 600))
    for place, word in enumerate(["lfw", "pug", "dalmatian"]):
        row.paste(ImageOps.fit(photo_of(word), (400, 600)), (400 * place, 0))
    verdict = ask(default, row)
    assert [subject.kind for subject in verdict.subjects] == [Kind.DOG, Kind.DOG, Kind.HUMAN]
    by_place = {int((s.box[0] + s.box[2]) * 1.5): s.breeds[0].id for s in verdict.subjects}
    assert (by_place[1], by_place[2]) == ("pug", "dalmatian")


def test_a_dog_that_the_detector_first_misses_is_found_by_a_closer_look(on_cpu, photo_of):
    model, calls = read_model(SHIPPED / "default"), []
    runtimes = load_runtimes(model, on_cpu)
    backbones = {stage: LoadedBackbone(b, runtimes[b.id]) for stage, b in model.stages.items()}

    def blind_at_first(pictures):
        outputs = backbones["detector"].runtime(pictures)
        if not calls:
            outputs[..., 4:] /= 1000
        calls.append(1)
        return outputs

    detector = Detector(replace(backbones["detector"], runtime=blind_at_first))
    classifier = Classifier(model, backbones, on_cpu)
    room = ImageOps.fit(photo_of("coco"), (1200, 900))
    room.paste(ImageOps.fit(photo_of("dalmatian"), (180, 180)), (960, 680))
    [found] = find_subjects([room], classifier.first_pass([room]), detector, classifier)
    dog = found.subjects[0]
    assert dog.kind is Kind.DOG
    assert overlap(dog.box, (960 / 1200, 680 / 900, 1140 / 1200, 860 / 900)) > 0.3


def test_a_batch_of_scenes_shares_its_calls_and_gets_the_same_answers(on_cpu, test_photos):
    model, calls = read_model(SHIPPED / "default"), Counter()

    def counted(name, runtime):
        def run(pictures):
            calls[name] += 1
            return runtime(pictures)

        return run

    runtimes = {name: counted(name, run) for name, run in load_runtimes(model, on_cpu).items()}
    cascade = assemble(model, runtimes, on_cpu)
    photos = [photo.path.read_bytes() for photo in test_photos("scenes", 12)]
    together = cascade.identify(photos)
    assert calls["detr-512"] <= 2
    assert calls["siglip-224"] <= 4
    assert together == [cascade.identify([photo])[0] for photo in photos]


def test_a_small_dog_in_a_room_is_cropped(default, photo_of):
    room = ImageOps.fit(photo_of("coco").convert("L").convert("RGB"), (1200, 900))
    room.paste(ImageOps.fit(photo_of("dalmatian"), (260, 260)), (880, 600))
    dog = ask(default, room).subjects[0]
    assert dog.breeds[0].id == "dalmatian"
    assert overlap(dog.box, (880 / 1200, 600 / 900, 1140 / 1200, 860 / 900)) > 0.3


@pytest.mark.parametrize(
    ("best", "next_best", "is_asked"),
    [(0.4, 0.3, True), (0.7, 0.2, True), (0.7, 0.1, False), (0.85, 0.05, True), (0.95, 0, False)],
)
def test_a_third_pass_runs_where_it_may_change_the_reply(best, next_best, is_asked, on_cpu):
    model, calls = read_model(SHIPPED / "large"), []

    def runtime(pictures):
        calls.append(1)
        return np.ones((len(pictures), 1024), np.float32)

    backbones = {stage: LoadedBackbone(b, runtime) for stage, b in model.stages.items()}
    breeds = np.zeros(len(model.manifest.breeds), np.float32)
    breeds[:2] = next_best, best
    scores = Scores({}, {}, breeds, 0, 0, is_turned_away=False, cross=None, home_probability=1)
    dog = ClassifiedCrop(Image.new("RGB", (9, 9)), scores, None, None)
    Classifier(model, backbones, on_cpu).third_pass([dog])
    assert bool(calls) is is_asked
