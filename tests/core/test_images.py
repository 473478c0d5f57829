import random
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageChops, ImageCms, ImageFilter, ImageOps, ImageStat
from pillow_heif import register_heif_opener

from core.errors import BadImageError, ImageFault
from core.images import MAX_BYTES, decode
from core.images.parsers import read_pixels

register_heif_opener()  # so that these tests can write HEIC files

pytestmark = pytest.mark.filterwarnings("ignore:::PIL")

ENCODINGS = {
    "jpeg": ("JPEG", {"quality": 95}),
    "progressive": ("JPEG", {"quality": 95, "progressive": True}),
    "png": ("PNG", {}),
    "webp": ("WEBP", {"quality": 95}),
    "lossless webp": ("WEBP", {"lossless": True, "method": 0}),
    "avif": ("AVIF", {"quality": 90, "speed": 10}),
    "heic": ("HEIF", {"quality": 70, "enc_params": {"preset": "ultrafast"}}),
    "gif": ("GIF", {"interlace": False}),
    "bmp": ("BMP", {}),
    "tiff": ("TIFF", {}),
}


@cache
def scene(size=(320, 240)):
    """Smooth, colourful and without symmetry, with enough grain to compress evenly."""
    noise = random.Random(0).randbytes
    blobs = Image.frombytes("RGB", (6, 5), noise(90)).resize(size, Image.Resampling.BICUBIC)
    grain = Image.frombytes("L", size, noise(size[0] * size[1])).filter(ImageFilter.BoxBlur(1))
    return Image.blend(blobs, grain.convert("RGB"), 0.2)


def saved(picture, kind, **options):
    file = BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


@cache
def encoded(name):
    kind, options = ENCODINGS[name]
    return saved(scene(), kind, **options)


def distance(one, other):
    return max(ImageStat.Stat(ImageChops.difference(one, other)).mean)


def fault(data, min_side=224):
    with pytest.raises(BadImageError) as refusal:
        decode(data, min_side)
    return refusal.value.fault


def orientation(value):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = value
    return exif.tobytes()


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_listed_format_gives_the_picture(name):
    picture = decode(encoded(name), 224)
    assert (picture.mode, picture.size, picture.info) == ("RGB", (320, 240), {})
    assert distance(picture, scene()) < 8


@pytest.mark.parametrize("kind", ["PPM", "ICO", "TGA", "PCX", "JPEG2000", "EPS", "PDF", "DDS"])
def test_no_other_format_is_parsed(kind):
    assert fault(saved(scene(), kind)) is ImageFault.NOT_AN_IMAGE


@pytest.mark.parametrize(
    "data", [b"", b"BMW owners' club newsletter", b"<svg/>", b"\0\0\0\x18ftypmp42" + bytes(99)]
)
def test_other_files_are_not_images(data):
    assert fault(data) is ImageFault.NOT_AN_IMAGE


def test_the_limit_on_bytes_is_exact():
    full = encoded("jpeg").ljust(MAX_BYTES, b"x")
    assert decode(full, 224).size == (320, 240)
    assert fault(full + b"x") is ImageFault.TOO_MANY_BYTES


@given(st.integers(1, 1500), st.integers(1, 1500), st.integers(8, 400), st.booleans())
def test_the_size_is_the_least_that_serves(width, height, min_side, jpeg):
    picture = decode(saved(Image.new("L", (width, height)), "JPEG" if jpeg else "BMP"), min_side)
    assert min(picture.size) <= 2 * min_side
    assert max(picture.size) <= 32 * min_side
    if max(width, height) <= 16 * min(width, height):
        assert min(picture.size) >= min(width, height, min_side)


@pytest.mark.parametrize("size", [(60_000, 3), (3, 60_000)])
def test_a_strip_stays_bounded(size):
    assert max(decode(saved(Image.new("RGB", size), "PNG"), 224).size) <= 32 * 224


@pytest.mark.parametrize("value", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_orientation_is_applied_once(kind, value):
    tagged = scene().copy()
    tagged.info["exif"] = orientation(value)
    picture = decode(saved(scene(), kind, exif=orientation(value)), 224)
    upright = ImageOps.exif_transpose(tagged)
    assert picture.size == upright.size
    assert distance(picture, upright) < 5


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_broken_metadata_is_ignored(kind):
    data = saved(scene(), kind, exif=b"Exif\0\0nonsense here", icc_profile=b"nonsense")
    assert distance(decode(data, 224), scene()) < 5


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_cmyk(kind):
    assert distance(decode(saved(scene().convert("CMYK"), kind), 224), scene()) < 5


@pytest.mark.parametrize(
    ("kind", "mode", "white"),
    [("PNG", "I;16", 65535), ("TIFF", "I;16B", 65535), ("TIFF", "I;16", 4095), ("TIFF", "F", 1)],
)
def test_deep_grey_is_scaled_not_clipped(kind, mode, white):
    grey = scene().convert("L")
    deep = grey.convert("F").point(lambda value: value * (white / 255))
    deep = deep if mode == "F" else deep.convert("I").convert(mode)
    assert distance(decode(saved(deep, kind), 224), grey.convert("RGB")) < 1


@pytest.mark.parametrize(
    ("kind", "mode"),
    [("PNG", "RGBA"), ("PNG", "LA"), ("PNG", "P"), ("GIF", "RGBA"), ("WEBP", "RGBA")],
)
def test_what_is_transparent_becomes_white(kind, mode):
    sticker = Image.new("RGBA", (400, 400), (0, 90, 0, 0))
    sticker.paste((60, 60, 60, 255), (100, 100, 300, 300))
    picture = decode(saved(sticker.convert(mode), kind), 100)
    assert picture.getpixel((5, 5)) == (255, 255, 255)
    assert picture.getpixel((50, 50)) == pytest.approx((60, 60, 60), abs=3)


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "TIFF", "MPO"])
def test_of_several_frames_the_first_is_used(kind):
    data = saved(scene(), kind, save_all=True, append_images=[ImageOps.invert(scene())])
    assert distance(decode(data, 224), scene()) < 8


def test_a_colour_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"_XYZ").replace(b"bXYZ", b"rXYZ").replace(b"_XYZ", b"bXYZ")
    stored = Image.merge("RGB", scene().split()[::-1])
    assert distance(decode(saved(stored, "PNG", icc_profile=swapped), 224), scene()) < 1
    assert distance(decode(saved(scene(), "PNG", icc_profile=srgb), 224), scene()) == 0


@pytest.mark.parametrize("name", ENCODINGS)
def test_a_slightly_cut_file_gives_what_it_has(name):
    data = encoded(name)
    picture = decode(data[: len(data) * 96 // 100], 224)
    assert picture.height >= 200
    top = 240 - picture.height if name == "bmp" else 0
    assert distance(picture, scene().crop((0, top, 320, top + picture.height))) < 8


@pytest.mark.parametrize("kept", [0.002, 0.05, 0.15])
@pytest.mark.parametrize("name", ENCODINGS)
def test_a_mostly_missing_file_is_damaged(name, kept):
    data = encoded(name)
    assert fault(data[: max(20, int(len(data) * kept))]) is ImageFault.DAMAGED


def test_the_first_half_of_a_progressive_jpeg_is_the_whole_picture():
    data = encoded("progressive")
    assert distance(decode(data[: len(data) // 2], 224), scene()) < 5


def test_an_unfinished_download_filled_with_zeros_is_damaged():
    data = encoded("jpeg")
    assert fault(data[: len(data) // 3].ljust(len(data), b"\0")) is ImageFault.DAMAGED


@pytest.mark.parametrize("transparency", [0, 1, 7])
def test_a_mostly_missing_gif_is_not_taken_for_transparent(transparency):
    data = saved(scene().quantize(), "GIF", transparency=transparency)
    assert fault(data[: len(data) // 3]) is ImageFault.DAMAGED


def test_black_rows_are_not_taken_for_missing():
    letterboxed = ImageOps.pad(scene(), (320, 900))
    assert decode(saved(letterboxed, "PNG")[:-25], 320).height > 700


@pytest.mark.parametrize("name", ENCODINGS)
@given(
    st.lists(st.tuples(st.integers(0, 400) | st.integers(0, 10**6), st.binary(max_size=4))),
    st.integers(0, 2000),
)
def test_a_mutated_file_gives_a_picture_or_a_refusal(name, changes, cut):
    data = bytearray(encoded(name))
    for place, junk in changes:
        place %= len(data)
        data[place : place + len(junk)] = junk
    try:
        picture = decode(bytes(data[: len(data) - cut]), 64)
    except BadImageError:
        return
    assert picture.mode == "RGB"
    assert len(picture.tobytes()) <= 3 * 128 * 2048


def test_threads_get_the_same_pictures():
    files = [encoded(name) for name in ENCODINGS] * 4
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda data: decode(data, 100).tobytes(), files))
    assert together == [decode(data, 100).tobytes() for data in files]


def jpeg_segment(marker, body):
    return bytes([0xFF, marker]) + struct.pack(">H", len(body) + 2) + body


def flat_jpeg(width, height, lossless=False):
    """Mid-grey at any size, at no cost: the one-bit code 0 says "no change" and "end of block"."""
    one_code = b"\x01" + bytes(16)
    bits = width * height if lossless else 2 * -(-width // 8) * -(-height // 8)
    frame = struct.pack(">BHHB", 8, height, width, 1) + b"\x01\x11\0"
    return b"".join(
        [
            b"\xff\xd8",
            jpeg_segment(0xDB, b"\0" + b"\x01" * 64),
            jpeg_segment(0xC3 if lossless else 0xC0, frame),
            jpeg_segment(0xC4, b"\0" + one_code + b"\x10" + one_code),
            jpeg_segment(0xDA, b"\x01\x01\0" + (b"\x01\0\0" if lossless else b"\0\x3f\0")),
            bytes(bits // 8 + 1),
            b"\xff\xd9",
        ]
    )


def test_a_lossless_jpeg_is_decoded_at_full_size():
    picture = decode(flat_jpeg(2000, 1600, lossless=True), 100)
    assert (picture.size, picture.getextrema()) == ((125, 100), ((128, 128),) * 3)


def claiming(name, side):
    """A small file whose header claims a square of this side."""
    data = bytearray(encoded(name))
    if name in ("jpeg", "progressive"):
        frame = data.index(b"\xff\xc0" if name == "jpeg" else b"\xff\xc2")
        struct.pack_into(">HH", data, frame + 5, side, side)
    elif name == "png":
        struct.pack_into(">II", data, 16, side, side)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    elif name == "webp":
        struct.pack_into("<HH", data, 26, side, side)
    elif name in ("avif", "heic"):
        struct.pack_into(">II", data, data.index(b"ispe") + 8, side, side)
    elif name == "gif":
        struct.pack_into("<HH", data, 6, side, side)
    elif name == "bmp":
        struct.pack_into("<II", data, 18, side, side)
    elif name == "tiff":
        struct.pack_into("<I", data, 18, side)
        struct.pack_into("<I", data, 30, side)
    return bytes(data)


def bombs():
    names = ["progressive", "png", "webp", "avif", "heic", "gif", "bmp", "tiff"]
    run_length = bytearray(saved(Image.new("P", (8, 8)), "BMP"))
    struct.pack_into("<IIHHI", run_length, 18, 7000, 7000, 1, 8, 1)
    # Pillow will not write the tile tags, so two private ones are renumbered.
    tiles = saved(scene(), "TIFF", compression="tiff_lzw", tiffinfo={65000: 40_000, 65001: 40_000})
    directory = int.from_bytes(tiles[4:8], "little")
    tags = tiles[directory:].replace(b"\xe8\xfd", b"\x42\x01").replace(b"\xe9\xfd", b"\x43\x01")
    scan = jpeg_segment(0xDA, b"\x01\x01\0\x01\x3f\0")
    return {
        **{name: claiming(name, 8001) for name in names},
        **{f"{name} far over": claiming(name, 16_001) for name in ["jpeg", *names]},
        "one pixel wide": saved(Image.new("1", (1, 70_000)), "PNG"),
        "run-length": bytes(run_length),
        "many scans": claiming("progressive", 7000)[:-2] + scan * 5000 + b"\xff\xd9",
        "huge tiles": tiles[:directory] + tags,
    }


UNDER_A_MEMORY_CAP = """
import pathlib, resource, sys
import psutil
from core.errors import BadImageError
from core.images.parsers import read_pixels
from core.images import decode

cap = psutil.Process().memory_info().vms + int(sys.argv[1]) * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[2:]:
    try:
        print(*decode(pathlib.Path(path).read_bytes(), 224).size)
    except BadImageError as error:
        print(error.fault)
"""


def outcomes_within(megabytes, files, folder):
    if sys.platform != "linux":
        pytest.skip("only Linux enforces a cap on address space")
    for name, data in files.items():
        (folder / name).write_bytes(data)
    paths = [folder / name for name in files]
    command = [sys.executable, "-c", UNDER_A_MEMORY_CAP, str(megabytes), *paths]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return dict(zip(files, output.splitlines(), strict=True))


def test_bombs_are_refused_from_the_header(tmp_path):
    files = bombs()
    assert outcomes_within(40, files, tmp_path) == dict.fromkeys(files, ImageFault.TOO_MANY_PIXELS)


def test_a_200_megapixel_jpeg_needs_little_memory(tmp_path):
    assert outcomes_within(40, {"big": flat_jpeg(16_320, 12_240)}, tmp_path) == {"big": "340 255"}


def test_a_200_megapixel_jpeg_is_reduced_whatever_size_is_asked():
    assert decode(flat_jpeg(65_000, 3000), 3000).size == (32_500, 1500)


def test_large_pictures_take_turns():
    large = saved(Image.new("1", (4100, 4000)), "PNG")
    with ThreadPoolExecutor(1) as pool:
        with read_pixels(large, 224):
            assert pool.submit(decode, encoded("png"), 224).result(60).size == (320, 240)
            waiting = pool.submit(decode, large, 224)
            assert not wait([waiting], timeout=0.5).done
        assert waiting.result(60).size == (242, 236)


def test_an_endless_header_is_given_up():
    data = encoded("jpeg")
    assert fault(data[:20] + b"x" * 2_000_000 + data[20:]) is ImageFault.DAMAGED


def sample(shared, name, min_side=224):
    return decode((shared / "formats" / name).read_bytes(), min_side)


def test_every_sample_file_gives_a_picture(shared):
    for path in (shared / "formats").iterdir():
        picture = sample(shared, path.name)
        assert picture.mode == "RGB", path.name
        assert ImageStat.Stat(picture.convert("L")).stddev[0] > 5, path.name


@pytest.mark.parametrize(
    ("clean", "others"),
    [
        ("Portrait_1.jpg", [f"Portrait_{number}.jpg" for number in range(2, 9)]),
        ("hopper.bmp", ["hopper.avif", "hopper.gif", "hopper.tif", "hopper.webp"]),
        ("hopper.bmp", ["hopper_orientation_6.webp"]),
        ("pil_sample_rgb.jpg", ["pil_sample_cmyk.jpg"]),
    ],
)
def test_samples_of_one_picture_agree(shared, clean, others):
    for name in others:
        assert distance(sample(shared, name), sample(shared, clean)) < 12, name


@pytest.mark.parametrize("min_side", [224, 800, 2560])
def test_a_200_megapixel_heic_gives_its_preview(shared, min_side):
    assert sample(shared, "200MP.heic", min_side).size == (384, 512)


def test_a_heic_preview_serves_only_where_it_is_large_enough(shared):
    preview, full = sample(shared, "arrow.heic", 224), sample(shared, "arrow.heic", 600)
    assert (preview.size, full.size) == ((240, 320), (605, 807))
    assert distance(preview, full.resize(preview.size)) < 6


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "LA", "I;16", "I;16B", "F", "CMYK", "1"])
def test_a_picture_reduced_in_bands_equals_one_reduced_whole(mode, monkeypatch):
    noise = Image.frombytes("RGBA", (203, 157), random.Random(0).randbytes(203 * 157 * 4))
    file = BytesIO()
    (noise.convert("L") if mode[0] in "IFP" else noise).convert(mode).save(file, "TIFF")
    whole = decode(file.getvalue(), 50)
    monkeypatch.setattr("core.images._BAND_PIXELS", 4000)
    assert decode(file.getvalue(), 50) == whole


def test_an_avif_over_16_megapixels_is_read():
    data = saved(Image.new("RGB", (4100, 4000), "teal"), "AVIF", speed=10)
    assert decode(data, 224).getpixel((9, 9)) == pytest.approx((0, 128, 128), abs=4)
    assert fault(claiming("png", 8001)) is ImageFault.TOO_MANY_PIXELS


def png_chunk(kind, body, checksum=None):
    checksum = checksum or zlib.crc32(kind + body)
    return struct.pack(">I4s", len(body), kind) + body + struct.pack(">I", checksum)


BAD_CHUNKS = {
    "a wrong checksum": png_chunk(b"tEXt", b"Title\0Rex", checksum=7),
    "a large profile": png_chunk(b"iCCP", b"name\0\0" + zlib.compress(bytes(3_000_000))),
    "a large text": png_chunk(b"zTXt", b"name\0\0" + zlib.compress(bytes(3_000_000))),
    "many texts": png_chunk(b"zTXt", b"name\0\0" + zlib.compress(bytes(1_000_000))) * 80,
    "an unknown compression": png_chunk(b"iCCP", b"name\0\x07rubbish"),
    "a short chunk": png_chunk(b"pHYs", b"\0"),
    "a private chunk": png_chunk(b"prVt", b"rubbish", checksum=7),
}


@pytest.mark.parametrize("name", BAD_CHUNKS)
@pytest.mark.parametrize("before", [b"IDAT", b"IEND"])
def test_a_pngs_bad_metadata_costs_neither_its_pixels_nor_its_orientation(name, before):
    data = saved(scene(), "PNG", exif=orientation(3))
    place = data.index(before) - 4
    picture = decode(data[:place] + BAD_CHUNKS[name] + data[place:], 224)
    assert distance(picture, scene().rotate(180)) == 0


@pytest.mark.parametrize(
    ("tag", "usual", "raw"), [(262, 1, 32803), (262, 1, 34892), (259, 1, 52546)]
)
def test_a_raw_file_is_unsupported_and_not_damaged(tag, usual, raw):
    """A sensor's mosaic, linear raw samples, and a DNG's JPEG XL."""
    entries = (struct.pack("<HHIH", tag, 3, 1, value) for value in (usual, raw))
    data = saved(scene().convert("L"), "TIFF").replace(*entries, 1)
    assert fault(data) is ImageFault.RAW


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "AVIF"])
@pytest.mark.parametrize("start", ["black", "white"])
def test_an_animation_that_fades_in_gives_a_clear_frame(kind, start):
    blank = Image.new("RGB", scene().size, start)
    later = [Image.blend(blank, scene(), share) for share in (0.1, 0.3, 0.6, 1, 0.5)]
    picture = decode(saved(blank, kind, save_all=True, append_images=later), 224)
    assert distance(picture, scene()) < 8


def test_a_faint_first_frame_outlives_a_broken_second():
    faint = Image.blend(Image.new("RGB", scene().size), scene(), 0.2)
    data = saved(faint, "GIF", save_all=True, append_images=[scene()])
    assert distance(decode(data[:-2000], 224), faint) < 8


@pytest.mark.parametrize("by", ["the container and EXIF", "EXIF alone"])
def test_a_heic_is_turned_once(by):
    kind, options = ENCODINGS["heic"]
    alone = by == "EXIF alone"
    data = saved(scene(), kind, exif=orientation(1 if alone else 6), **options)
    if alone:  # the encoder would turn the container too
        data = data.replace(*(struct.pack(">HHIH", 274, 3, 1, value) for value in (1, 6)))
    assert (b"irot" in data) != alone
    assert distance(decode(data, 224), scene().rotate(-90, expand=True)) < 8
