import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from core.settings import Settings
from inference.arrays import softmax, unit
from inference.cascade.heads import Linear
from inference.loading import load_recognizer
from inference.model_files.catalogue import DENSENET
from inference.model_files.folder import Label
from training.data.photo_sets import read_photo_set
from training.heads import breed_head, calibration, home
from training.heads import train as heads
from training.heads.breed_head import distil, fit_breeds
from training.heads.cache_keys import network_key
from training.heads.features import cached
from training.heads.lookalikes import Steadiness, fit_lookalike
from training.saving import save_model


def normal(rng, *shape):
    return rng.normal(size=shape).astype(np.float32)


def marked(labels):
    return np.eye(labels.max() + 1, dtype=np.float32)[labels]


def fit(inputs, answers, start=None):
    start = np.zeros((answers.shape[1], inputs.shape[1]), np.float32) if start is None else start
    return fit_breeds([unit(inputs)], answers, np.ones(inputs.shape[1], "f4"), start, 0.3, seed=0)


def test_a_breed_head_learns_through_wrong_labels():
    rng = np.random.default_rng(0)
    centres, truth = normal(rng, 12, 30), np.repeat(np.arange(12), 40)
    wrong = rng.random(len(truth)) < 0.1
    fitted = fit(centres[truth] + normal(rng, len(truth), 30), marked((truth + wrong) % 12))
    unseen = centres[truth] + normal(rng, len(truth), 30)
    assert (fitted.head(unit(unseen)).argmax(1) == truth).mean() > 0.95


def test_a_coarse_label_does_not_blur_its_breeds():
    rng = np.random.default_rng(0)
    centres, truth = normal(rng, 3, 30), np.repeat(np.arange(3), 60)
    answers = marked(truth)
    answers[10:60, 1] = 1  # most photos of the first breed are labelled "first or second"
    fitted = fit(centres[truth] + normal(rng, len(truth), 30), answers)
    assert (fitted.held_out.argmax(1) == truth).mean() > 0.95


def test_a_breed_with_two_photos_is_known_by_its_name():
    rng = np.random.default_rng(0)
    centres, truth = normal(rng, 20, 50), np.repeat(np.arange(20), 2)
    photos, unseen = (centres[truth] + 2 * normal(rng, len(truth), 50) for _ in range(2))
    plain, named = (fit(photos, marked(truth), start).head for start in (None, 2 * centres))
    right = [(head(unit(unseen)).argmax(1) == truth).mean() for head in (plain, named)]
    assert right[0] + 0.15 < right[1]


def test_breeds_that_look_alike_lend_to_each_other(monkeypatch):
    rng = np.random.default_rng(0)
    families, truth = normal(rng, 4, 60), np.repeat(np.arange(40), 3)
    centres = families[np.arange(40) % 4] + 0.3 * normal(rng, 40, 60)
    photos, unseen = (centres[truth] + 3 * normal(rng, len(truth), 60) for _ in range(2))

    def right_family():
        return (fit(photos, marked(truth)).head(unit(unseen)).argmax(1) % 4 == truth % 4).mean()

    with_kin = right_family()
    monkeypatch.setattr(breed_head, "SHARED_COVARIANCE", 0)
    assert with_kin > right_family()


def test_held_out_scores_know_nothing_of_their_own_photo():
    labels = np.repeat(np.arange(10), 20)
    inputs = normal(np.random.default_rng(0), len(labels), 300)
    fitted = fit(inputs, marked(labels))
    assert (fitted.head(unit(inputs)).argmax(1) == labels).mean() > 0.9
    assert (fitted.held_out.argmax(1) == labels).mean() < 0.2


def test_an_overconfident_head_is_cooled():
    rng = np.random.default_rng(0)
    honest = 3 * normal(rng, 4000, 8)
    answers = np.eye(8, dtype=np.float32)[(honest + rng.gumbel(size=honest.shape)).argmax(1)]
    head = Linear(np.eye(8, dtype=np.float32), np.zeros(8, np.float32))
    cooled, results = calibration.calibrated(head, 2 * honest, answers, np.zeros(8, np.float32))
    assert cooled.weight[0, 0] == pytest.approx(0.5, abs=0.07)
    assert results.confidence.mean() == pytest.approx(results.right.mean(), abs=0.02)


@given(seed=st.integers(0, 10_000), skill=st.floats(0.5, 1.2))
def test_sure_answers_are_right_often_enough(seed, skill):
    rng = np.random.default_rng(seed)
    confidence = rng.random(500)
    results = calibration.HeldOutResults(
        confidence, (rng.random(500) < skill * confidence).astype(float)
    )
    sure = confidence >= calibration.sure_from(results, np.full(500, 1 / 500))
    assert results.right[sure].sum() >= calibration.SURE_ACCURACY * sure.sum() - 1e-9


@given(seed=st.integers(0, 10_000))
def test_sparing_second_opinions_costs_no_more_than_is_allowed(seed):
    rng = np.random.default_rng(seed)
    confidence, weights = rng.random(2000), np.full(2000, 1 / 2000)
    first = calibration.HeldOutResults(confidence, (rng.random(2000) < confidence).astype(float))
    second = calibration.HeldOutResults(confidence, np.ones(2000))
    below = calibration.settled_from(first, second, weights)
    assert below < 0.99
    assert 1 - first.escalated(second, below).right.mean() <= calibration.SPARED_ACCURACY + 1e-3


def test_common_and_new_breeds_are_expected_most():
    ids = ["labrador-retriever", "shelter-mutt", "hovawart", "aidi", "akbash"]
    answers = marked(np.repeat(np.arange(5), [10, 10, 10, 10, 20]))
    prior = calibration.popularity([Label(id=i, name=i) for i in ids], answers)
    commonest, new, european, rare, much_photographed = prior
    assert commonest > new > european > rare < much_photographed


def test_a_taught_head_answers_new_photos_as_its_teacher_does():
    rng = np.random.default_rng(0)
    teacher = Linear(5 * normal(rng, 6, 20), normal(rng, 6))
    pupil = Linear(teacher.weight + 5 * normal(rng, 6, 20), np.zeros(6, np.float32))
    seen, unseen = unit(normal(rng, 600, 20)), unit(normal(rng, 600, 20))
    taught = distil(pupil, seen, softmax(teacher(seen)), np.ones(20, np.float32), 0.03)
    before, after = ((h(unseen).argmax(1) == teacher(unseen).argmax(1)) for h in (pupil, taught))
    assert before.mean() < 0.6 < 0.9 < after.mean()


def test_look_alikes_ignore_what_saving_a_photo_again_changes():
    rng = np.random.default_rng(0)
    faces, prototypes = normal(rng, 2000, 20), normal(rng, 12, 20)
    faces += 2 * normal(rng, 500, 20).repeat(4, 0)
    resaved = faces + np.pad(2 * normal(rng, 2000, 10), [(0, 0), (0, 10)])
    people, groups = np.arange(500).repeat(4).astype(str), (np.arange(2000) // 1000).astype(str)

    def kept(weight):
        head = fit_lookalike(faces, resaved, groups, people, prototypes, Steadiness(5, weight))
        return (head(faces).argmax(1) == head(resaved).argmax(1)).mean()

    assert kept(0) < 0.7 < 0.85 < kept(20)


def test_look_alikes_follow_the_person_and_not_the_group():
    rng = np.random.default_rng(0)
    group_looks, prototypes = 3 * normal(rng, 4, 40), normal(rng, 20, 40)

    def photograph(count):
        groups, people = np.arange(count).repeat(4) % 4, np.arange(count).repeat(4)
        traits = np.pad(2 * normal(rng, count, 10), [(0, 0), (0, 30)])
        faces = 10 + group_looks[groups] + traits[people] + 0.3 * normal(rng, 4 * count, 40)
        return faces, groups.astype(str), people.astype(str)

    faces, groups, people = photograph(1000)
    head = fit_lookalike(unit(faces), unit(faces), groups, people, prototypes, Steadiness(5, 0))
    faces, groups, _ = photograph(400)
    first = head(unit(faces)).argmax(1).reshape(-1, 4)
    table = [np.bincount(first[groups[::4] == group, 0], minlength=20) for group in "0123"]
    result = chi2_contingency(table)
    assert result.statistic / result.dof < 1.5
    assert np.sum(table, 0).max() < 0.12 * len(first)
    assert (first[:, 0] == first[:, 1]).mean() > 0.6


def test_features_are_computed_once(settings):
    asked = []

    def rows(keys):
        def compute(indexes):
            asked.extend(keys[index] for index in indexes)
            return np.array([[ord(keys[index])] for index in indexes], np.float32)

        return cached("letters", keys, compute, "Letters", settings).ravel().tolist()

    assert (rows("ab"), rows("cba")) == ([97, 98], [99, 98, 97])
    assert asked == ["a", "b", "c"]


def test_cached_features_are_keyed_on_all_that_makes_them(settings, tmp_path):
    shutil.copytree(DENSENET.folder, tmp_path / "ranges")
    moved = DENSENET.model_copy(update={"folder": tmp_path / "ranges"})
    assert network_key(moved, settings) == network_key(DENSENET, settings)

    (moved.folder / moved.int8_ranges_file).write_bytes(b"measured again")
    changes = {"side": 160}, {"cropping": 1}, {"mean": (0, 0, 0)}
    backbones = [DENSENET, moved, *(DENSENET.model_copy(update=each) for each in changes)]
    keys = [network_key(backbone, settings) for backbone in backbones]
    keys.append(network_key(DENSENET, settings.model_copy(update={"precision": "auto"})))
    assert len(set(keys)) == len(keys)


@pytest.mark.parametrize("recipe", ["densenet", "default"])
def test_a_few_photos_of_a_shelters_own_dogs_make_a_model(recipe, shared, tmp_path):
    sources = {"Pug": "pug", "dalmatian": "dalmatian", "Shelter mutt": "komondor"}
    unseen = []
    for name, breed in sources.items():
        first, *rest = sorted((shared / "photos/train/breeds" / breed).iterdir())[:8]
        unseen.append(first.read_bytes())
        (tmp_path / "dogs" / name).mkdir(parents=True)
        for photo in rest:
            shutil.copy(photo, tmp_path / "dogs" / name)
    settings = Settings(_env_file=None, model=str(tmp_path / "model"))
    photos = read_photo_set(tmp_path / "dogs", settings)
    save_model(tmp_path / "model", heads.fit(photos, settings, recipe=recipe, seed=0))

    person = (shared / "formats/hopper.webp").read_bytes()
    boxers = [p.read_bytes() for p in sorted((shared / "photos/test/common/boxer").iterdir())[:4]]
    recognizer = load_recognizer(settings, warm=False)
    *dogs, human = recognizer.identify([*unseen, person])
    strangers = [verdict.subjects[0] for verdict in recognizer.identify(boxers)]
    assert [(dog.sure, dog.doubt) for dog in strangers] == [(False, "unfamiliar")] * 4
    assert [dog.breeds[0].name for dog in dogs] == ["Pug", "Dalmatian", "Shelter Mutt"]
    assert human.kind == "human"
    assert len(human.breeds) == 5


def test_home_photos_teach_a_model_to_expect_common_breeds_at_home(shared, tmp_path, monkeypatch):
    monkeypatch.setattr(home, "MIN_HOME_PHOTOS", 10)
    monkeypatch.setattr(home, "TAUGHT_PHOTOS", 4)
    settings = Settings(_env_file=None, model=str(tmp_path))
    everything = read_photo_set([shared / "photos", shared / "everyday"], settings)
    pair = {("labrador-retriever",), ("majorca-shepherd-dog",)}
    posed = [p for p in everything.select("train") if p.breeds in pair]
    shelter = [p for p in everything.select("train") if p.set == "shelter"]
    shows = [p for p in posed if p.breeds == ("majorca-shepherd-dog",)]

    def labradors(training_photos):
        """The mean probability of the common breed: at home, and on the rare one's posed photos."""
        chosen = everything.keeping(training_photos)
        save_model(tmp_path, heads.fit(chosen, settings, recipe="densenet", seed=0))
        recognizer = load_recognizer(settings, warm=False)
        for photos in shelter[60:90], shows:
            verdicts = recognizer.identify([photo.path.read_bytes() for photo in photos])
            guesses = (guess for verdict in verdicts for guess in verdict.breeds)
            yield np.mean([g.probability for g in guesses if g.id == "labrador-retriever"])

    (home_before, show_before), (home_after, show_after) = map(
        labradors, (posed, posed + shelter[:60])
    )
    assert 1 - home_after < (1 - home_before) / 2
    assert 1 - show_after > (1 - show_before) / 2
