"""The pictures that heads learn from: photos as they are, roughened, and composed into scenes."""

import io
import random
import string
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from core.images import decode
from inference.cascade.boxes import crop
from inference.cascade.decoded_photo import DETAIL_SIDE, PORTRAIT_SIDE
from inference.cascade.faces import crop_face
from training.data.photo_sets import Photo
from training.heads.features import View


def plain(photo: Photo) -> View:
    return View(photo.digest, lambda: photo.open(PORTRAIT_SIDE))


def rough(photo: Photo, variant: int = 0) -> View:
    """The photo mirrored and cropped, and often tilted, dim, blurred or recompressed."""
    key = f"{photo.digest} rough {variant}"

    def draw() -> Image.Image:
        rng = random.Random(key)
        image = photo.open(PORTRAIT_SIDE)
        if variant % 2 == 0:
            image = ImageOps.mirror(image)
        if rng.random() < 0.3:
            image = image.rotate(rng.uniform(-20, 20), Image.Resampling.BILINEAR)
        width, height = image.size
        left, top, right, bottom = (rng.uniform(0, 0.1) for _ in range(4))
        image = image.crop((left * width, top * height, (1 - right) * width, (1 - bottom) * height))
        if rng.random() < 0.25:
            image = ImageEnhance.Brightness(image).enhance(rng.uniform(0.3, 0.8))
        if rng.random() < 0.2:
            image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0.5, 1.8)))
        if rng.random() < 0.3:
            saved = io.BytesIO()
            image.save(saved, "JPEG", quality=rng.randint(25, 80))
            image = Image.open(saved)
        return image

    return View(key, draw)


def resaved(photo: Photo) -> View:
    """The photo saved again at another size, as Telegram does to one that is sent as a photo."""
    key = f"{photo.digest} resaved"

    def draw() -> Image.Image:
        rng = random.Random(key)
        side, saved = rng.choice((180, 320, 500, 640, 800, 1280)), io.BytesIO()
        resized = ImageOps.contain(photo.open(DETAIL_SIDE), (side, side))
        resized.save(saved, "JPEG", quality=rng.randint(75, 92))
        return decode(saved.getvalue(), PORTRAIT_SIDE)

    return View(key, draw)


def face(view: View) -> View:
    """The view's face, framed as the worker frames a person."""
    return View(f"{view.key} steadied face", lambda: crop_face(view.draw()))


def turned(view: View, quarter_turns: int) -> View:
    """The view, turned anticlockwise."""
    if not quarter_turns:
        return view
    return View(
        f"{view.key} turned {quarter_turns}",
        lambda: view.draw().rotate(90 * quarter_turns, expand=True),
    )


def _paste(canvas: Image.Image, photo: Photo, share: float, rng: random.Random) -> None:
    """Pastes the photo with a soft oval edge, so that there is no frame to learn."""
    piece = photo.open(PORTRAIT_SIDE)
    piece.thumbnail((max(1, round(share * min(canvas.size))),) * 2)
    mask = Image.radial_gradient("L").resize(piece.size).point(lambda far: (190 - far) * 6)
    left = rng.randint(0, canvas.width - piece.width)
    top = rng.randint((canvas.height - piece.height) // 3, canvas.height - piece.height)
    canvas.paste(piece, (left, top), mask)


def placed(dog: Photo, background: Photo) -> View:
    """A dog somewhere in a room, a street or a picture of a person."""
    key = f"{dog.digest} placed on {background.digest}"

    def draw() -> Image.Image:
        rng = random.Random(key)
        canvas = background.open(2 * PORTRAIT_SIDE)
        _paste(canvas, dog, rng.uniform(0.3, 0.7), rng)
        return canvas

    return View(key, draw)


def side_by_side(photos: Sequence[Photo]) -> View:
    """Several subjects in a row, each fading into the next."""
    key = " beside ".join(photo.digest for photo in photos)

    def draw() -> Image.Image:
        height, width = PORTRAIT_SIDE, round(PORTRAIT_SIDE * (0.9 - 0.08 * len(photos)))
        seam = width // random.Random(key).choice((5, 8, 100))
        canvas = Image.new("RGB", ((width - seam) * len(photos) + seam, height))
        fade = Image.new("L", (width, height), 255)
        fade.paste(Image.linear_gradient("L").rotate(90).resize((seam, height)))
        for place, photo in enumerate(photos):
            piece = ImageOps.fit(photo.open(height), (width, height))
            canvas.paste(piece, (place * (width - seam), 0), fade if place else None)
        return canvas

    return View(key, draw)


def collage(photos: Sequence[Photo]) -> View:
    """Whole photos edge to edge, as a collage app joins them."""
    key = " joined to ".join(photo.digest for photo in photos)

    def draw() -> Image.Image:
        pieces = [photo.open(PORTRAIT_SIDE) for photo in photos]
        widths = [max(1, PORTRAIT_SIDE * piece.width // piece.height) for piece in pieces]
        canvas = Image.new("RGB", (sum(widths), PORTRAIT_SIDE))
        for place, (piece, width) in enumerate(zip(pieces, widths, strict=True)):
            canvas.paste(piece.resize((width, PORTRAIT_SIDE)), (sum(widths[:place]), 0))
        return canvas

    return View(key, draw)


def distant(photo: Photo) -> View:
    """The photo as a small subject looks once it is cropped from a scene."""
    key = f"{photo.digest} distant"

    def draw() -> Image.Image:
        rng = random.Random(key)
        image = photo.open(PORTRAIT_SIDE)
        if photo.traits.is_scene:  # what the detector might mistake for a dog
            left, top = rng.uniform(0, 0.6), rng.uniform(0, 0.6)
            image = crop(image, (left, top, left + 0.4, top + 0.4))
        image.thumbnail((rng.randint(40, 110),) * 2)
        return image

    return View(key, draw)


def backdrop(photo: Photo) -> View:
    """A corner of a dog's photo, often lettered, so that lawns and captions do not mean dog."""
    key = f"{photo.digest} backdrop"

    def draw() -> Image.Image:
        rng = random.Random(key)
        left, top = rng.choice((0, 0.72)), rng.choice((0, 0.72))
        image = crop(photo.open(PORTRAIT_SIDE), (left, top, left + 0.28, top + 0.28))
        image = image.resize((PORTRAIT_SIDE,) * 2, Image.Resampling.BICUBIC)
        ink, size = rng.choice(("white", "black")), rng.randint(8, 36)
        for _ in range(rng.choice((0, 2, 4, 8))):
            words = "".join(rng.choices(string.ascii_letters + " " * 9, k=rng.randint(4, 20)))
            place = rng.randint(0, 120), rng.randint(0, 200)
            ImageDraw.Draw(image).text(place, words, ink, font_size=size)
        return image

    return View(key, draw, is_backdrop=True)
