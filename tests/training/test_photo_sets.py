import shutil
import unicodedata
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from core.breeds import breeds
from core.errors import SetupError
from core.verdict import Kind
from training.data import inspection
from training.data.labels import label_for, labels_for, near_miss
from training.data.photo_sets import familiar_breeds, read_photo_set, sample

from .pictures import write, write_breeds


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


def splits(photos):
    return Counter(photo.split for photo in photos.photos)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("001.Affenpinscher", "affenpinscher"),
        ("n02088094-Afghan_hound", "afghan-hound"),
        ("GOLDEN retriever", "golden-retriever"),
        ("goldenRetriever", "golden-retriever"),
        ("12_golden-retriever", "golden-retriever"),
        ("n02102318-cocker_spaniel", "english-cocker-spaniel"),
    ],
)
def test_folder_names_map_to_our_ids(name, expected):
    assert label_for(name).id == expected
    assert label_for(name).name == breeds()[expected].name


def test_an_unknown_name_becomes_one_new_breed_however_it_is_spelt():
    assert label_for("007.shelter_mutt") == label_for("Shelter-Mutt")
    assert label_for("shelter_mutt").name == "Shelter Mutt"
    assert label_for(unicodedata.normalize("NFD", "Köter")) == label_for("Köter")
    assert len({label_for(name).id for name in ("1", "2", "🐕", "🐩", "Бровко")}) == 5


def test_a_name_that_breeds_share_means_any_of_them_unless_it_is_declared_new():
    def ids(name, *new):
        return {label.id for label in labels_for(name, new)}

    assert ids("Corgi") == ids("03_corgis") == {"pembroke-welsh-corgi", "cardigan-welsh-corgi"}
    assert ids("Beagles") == {"beagle"}
    assert ids("Corgi", "corgi") == {"corgi"}
    assert ids("Corgi mix") == {"corgi-mix"}
    assert ids("Goldendoodle") == {"goldendoodle"}


@pytest.mark.parametrize(
    ("name", "breed"),
    [
        ("Beagel", "beagle"),
        ("Dalmation", "dalmatian"),
        ("Golden Retreiver", "golden-retriever"),
        ("Bernese Mountian Dog", "bernese-mountain-dog"),
        *((own, None) for own in ("Shelter Mutt", "Mixed", "Boxer X", "Lab Mix", "Cavapoo", "Rex")),
    ],
)
def test_a_near_miss_is_told_from_a_name_of_ones_own(name, breed):
    assert near_miss(name) == breeds().get(breed)


@pytest.mark.parametrize(
    ("train", "test"),
    [("training_set", "test_set"), ("Train Set", "TestData"), ("train/train", "test/test")],
)
def test_splits_are_known_by_their_usual_names(data, settings, train, test):
    write_breeds(data / train, 4)
    write_breeds(data / test, 1)

    photos = read_photo_set(data, settings)

    assert [label.id for label in photos.labels] == ["beagle", "boxer", "shelter-mutt"]
    assert splits(photos) == {"train": 9, "valid": 3, "test": 3}


def test_a_network_drives_thumbnails_and_bin_are_skipped(data, settings):
    write(data / "beagle", 3)
    write(data / "beagle" / "@eaDir" / "photo_0000.jpg", 2)
    write(data / "#recycle" / "boxer", 2)

    photos = read_photo_set(data, settings)

    assert [photo.breeds for photo in photos.photos] == [("beagle",)] * 3
    assert [file.path.name for file in photos.skipped] == ["#recycle", "@eaDir"]


@pytest.mark.parametrize(
    ("above", "delimiter"),
    [("sep=;", ";"), ("sep=|", "|"), ('"Our dogs, by path"\r\n,', ","), ("sep=;\r\nDogs;;", ";")],
)
def test_lines_above_an_indexs_header_are_passed_over(data, settings, above, delimiter):
    write(data, 1)
    rows = ["path,breeds,description", "photo_0000.jpg,Potcake,From Nassau", ",beagle,"]
    lines = [above, *(row.replace(",", delimiter) for row in rows)]
    (data / "index.csv").write_text("\r\n".join(lines), "utf-8-sig", newline="")

    photos = read_photo_set(data, settings)

    assert [(x.name, x.description) for x in photos.labels] == [("Potcake", "From Nassau")]
    assert photos.skipped[0].reason == f"line {len(above.splitlines()) + 3}: no path"


def test_udacity_layout_keeps_its_splits_and_its_truncated_photo(data, settings):
    for split, count in ("train", 4), ("valid", 2), ("test", 1):
        for name in "001.Affenpinscher", "016.Beagle":
            last = write(data / "dogImages" / split / name, count)[-1]
    last.write_bytes(last.read_bytes()[:-40])
    write(data / "lfw" / "Somebody", 1)

    photos = read_photo_set(data, settings)

    assert splits(photos) == {"train": 8, "valid": 4, "test": 2}
    assert [label.id for label in photos.labels] == ["affenpinscher", "beagle"]
    assert not photos.skipped


def test_stanford_layout_takes_its_split_from_the_lists(data, settings):
    files = write(data / "Images" / "n02085620-Chihuahua", 8)
    write(data / "Annotation" / "n02085620-Chihuahua", 1)
    for name, part in ("train", files[:5]), ("test", files[5:]):
        cells = np.array([[f"{path.parent.name}/{path.name}"] for path in part], object)
        savemat(data / f"{name}_list.mat", {"file_list": cells})

    photos = read_photo_set(data, settings)

    assert [photo.path for photo in photos.select("test")] == files[5:]
    assert splits(photos) == {"train": 4, "valid": 1, "test": 3}


def test_two_names_for_one_breed_are_pointed_out(data, settings):
    for name in "train/toy_poodle", "train/standard_poodle", "train/beagle", "test/Beagle":
        write(data / name, 1)

    merged = read_photo_set(data, settings).merged

    assert merged == ((label_for("poodle"), ("standard_poodle", "toy_poodle")),)


def test_plain_folders_are_carved_by_seed_wherever_they_lie(data, tmp_path, settings):
    write_breeds(data, 10)
    shutil.copytree(data, tmp_path / "moved" / "archive")

    def held_out(folder, seed):
        return {p.digest for p in read_photo_set(folder, settings, seed=seed).select("test")}

    assert splits(read_photo_set(data, settings)) == {"train": 24, "valid": 3, "test": 3}
    assert held_out(data, 1) == held_out(tmp_path / "moved", 1) != held_out(data, 2)
    assert splits(read_photo_set(data, settings, for_training=False)) == {"test": 30}


def test_linked_and_nested_folders_are_read(data, tmp_path, settings):
    write(tmp_path / "elsewhere" / "puppies", 3)
    (data / "Train").mkdir(parents=True)
    (data / "Train" / "beagle").symlink_to(tmp_path / "elsewhere")

    assert [photo.breeds for photo in read_photo_set(data, settings).photos] == [("beagle",)] * 3


def test_stray_and_unreadable_files_are_listed_and_skipped(data, settings):
    write_breeds(data, 3)
    write(data, 1, stem="loose")
    write(data / ".ipynb_checkpoints", 1, stem="hidden")
    (data / "beagle" / "notes.txt").write_text("good dog")
    (data / "beagle" / "empty.jpg").touch()
    (data / "beagle" / "gone.jpg").symlink_to("nowhere")

    photos = read_photo_set(data, settings)

    assert len(photos.photos) == 9
    assert {file.path.name: file.reason for file in photos.skipped} == {
        "loose_0000.jpg": "not in a breed's folder",
        ".ipynb_checkpoints": "a hidden or system file",
        "notes.txt": "not an image",
        "empty.jpg": "not an image",
        "gone.jpg": "no such file",
    }


def test_copies_across_splits_are_reported_even_if_resaved(data, settings):
    train = write(data / "train" / "beagle", 6)
    write(data / "valid" / "beagle", 1)
    folder = write(data / "test" / "beagle", 2)[0].parent
    shutil.copy(train[0], folder / "same.jpg")
    Image.open(train[1]).resize((144, 108)).save(folder / "resaved.webp", quality=90)
    shutil.copy(train[2], train[2].with_name("within-one-split.jpg"))

    found = read_photo_set(data, settings).duplicates

    assert {frozenset(photo.path.name for photo in copies) for copies in found} == {
        frozenset({train[0].name, "same.jpg"}),
        frozenset({train[1].name, "resaved.webp"}),
    }


def test_carving_separates_neither_copies_nor_one_persons_photos(data, tmp_path, settings):
    for path in write(data / "beagle", 10):
        shutil.copy(path, path.with_stem(f"{path.stem} copy"))
    for number in range(10):
        write(tmp_path / "lfw" / f"Person_{number}", 3, stem=f"Person_{number}")

    photos = read_photo_set(data, settings, people=tmp_path / "lfw")

    assert not photos.duplicates
    people = {(p.path.parent, p.split) for p in photos.photos if p.kind is Kind.HUMAN}
    assert Counter(split for _, split in people) == {"train": 8, "valid": 1, "test": 1}


def test_only_changed_files_are_decoded_again(data, settings, monkeypatch):
    write_breeds(data, 3)
    read_photo_set(data, settings)
    (data / "beagle" / "photo_0000.jpg").write_text("no longer a photo")
    decoded, decode = [], inspection.decode
    monkeypatch.setattr(inspection, "decode", lambda *args: decoded.append(1) or decode(*args))

    assert len(read_photo_set(data, settings).photos) == 8
    assert len(decoded) == 1


@pytest.mark.parametrize("delimiter", ",;\t")
def test_index_as_a_spreadsheet_saves_it(data, settings, delimiter):
    write(data / "p", 4)
    index = (
        "Path, Split ,Kind,Breeds,boxes,notes\r\n\r\n"
        "p\\photo_0000.jpg,Test,Dog,Beagle | Boxer,dog 0 0.1 0.5 1,\r\n"
        "p/photo_0001.jpg,test,human,,,\r\n,,,,,\r\n"
        "p/photo_0002.jpg,later,dog,beagle,,\r\n"
        "p/missing.jpg,test,dog,beagle,,\r\n"
    )
    (data / "index.csv").write_text(
        index.replace(",", delimiter),
        encoding="utf-8-sig",
        newline="",
    )

    photos = read_photo_set(data, settings)

    dog, person = photos.photos
    assert dog.breeds == ("beagle", "boxer")
    assert (person.kind, person.set) == (Kind.HUMAN, "people")
    assert [file.reason for file in photos.skipped] == [
        "line 6: the split 'later' is not train, valid or test",
        "no such file",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"file,label\n", "path and breeds"),
        (b"", "path and breeds"),
        ("path,breeds\n".encode("utf-16"), "not UTF-8"),
        (b'path,breeds\n"a.jpg,beagle\nb.jpg,beagle\n', "quotes"),
        (b"path,breeds\na.jpg,beagle\n", "a.jpg: no such file"),
    ],
)
def test_an_unusable_index_names_the_cause(data, settings, content, cause):
    data.mkdir()
    (data / "index.csv").write_bytes(content)
    with pytest.raises(SetupError, match=cause):
        read_photo_set(data, settings)


def test_a_sample_is_the_same_in_any_order_and_grows_by_adding(data, settings):
    photos = read_photo_set(write_breeds(data, 6), settings).photos
    two = sample(photos, 2, lambda photo: photo.breeds)

    assert set(Counter(photo.breeds for photo in two).values()) == {2}
    assert set(two) == set(sample(photos[::-1], 2, lambda photo: photo.breeds))
    assert set(two) < set(sample(photos, 3, lambda photo: photo.breeds))


@pytest.mark.parametrize("text", ["pug\nbeagle\n", "\ufeffPug\r\n\r\n beagle \r\n", "pug\rbeagle"])
def test_the_familiar_breeds_are_read_however_they_were_saved(tmp_path, text):
    (tmp_path / "familiar-breeds.txt").write_bytes(text.encode())
    assert familiar_breeds([tmp_path / "index.csv"]) == {"pug", "beagle"}


@pytest.mark.parametrize(
    ("content", "cause"), [("pug".encode("utf-16"), "not UTF-8"), (b"pugg", "'pugg'")]
)
def test_a_bad_list_of_familiar_breeds_is_named(tmp_path, content, cause):
    (tmp_path / "familiar-breeds.txt").write_bytes(content)
    with pytest.raises(SetupError, match=cause):
        familiar_breeds([tmp_path])
