"""A photo as the cascade holds it: small for the first pass, in detail only when asked."""

from dataclasses import dataclass

from PIL import Image

from core.errors import BadImageError, ImageFault
from core.images import decode
from core.verdict import WHOLE_PHOTO, Box
from inference.boxes import crop
from inference.screenshots import photo_area

DETAIL_SIDE = 600


@dataclass
class Picture:
    data: bytes
    area: Box
    """The part of the file that `image` and `detail()` show."""
    image: Image.Image

    def detail(self) -> Image.Image:
        return crop(decode(self.data, DETAIL_SIDE), self.area)


def open_picture(data: bytes, side: int) -> Picture | ImageFault:
    try:
        image = decode(data, side)
        picture = Picture(data, photo_area(image), image)
        if picture.area != WHOLE_PHOTO:
            picture.image = picture.detail()
    except BadImageError as error:
        return error.fault
    return picture
