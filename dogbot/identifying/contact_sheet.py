"""Results as one HTML page of thumbnails, with the dogs that need a second look first."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from core.errors import BadImageError
from core.images import decode
from core.thumbnails import THUMBNAIL_SIDE, thumbnail_uri
from core.verdict import Kind
from dogbot.identifying.files import read
from dogbot.identifying.results import Result
from dogbot.terminal import printable

MOST_THUMBNAILS = 4


def render(results: Sequence[Result], summary: str, model_id: str) -> str:
    dogs = [result for result in results if result.kind == Kind.DOG]
    sections = {
        "Unsure": sorted((dog for dog in dogs if not dog.sure), key=_confidence),
        "No dog found": [r for r in results if r.kind in (Kind.HUMAN, Kind.OTHER)],
        "Sure": sorted((dog for dog in dogs if dog.sure), key=lambda dog: dog.breeds[0].name),
    }
    environment = Environment(
        loader=PackageLoader("dogbot.identifying"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["printable"] = printable
    return environment.get_template("contact_sheet.html").render(
        summary=summary,
        model_id=model_id,
        sections={title: members for title, members in sections.items() if members},
        errors=[result for result in results if result.kind == "error"],
        thumbnails=_thumbnails,
    )


def _confidence(dog: Result) -> float:
    return dog.breeds[0].probability if dog.breeds else 0


def _thumbnails(result: Result) -> list[str]:
    paths = result.photos[:MOST_THUMBNAILS] or (result.path,)
    return list(filter(None, map(_thumbnail, paths)))


def _thumbnail(path: str) -> str | None:
    """None for a file that has gone or changed since it was answered."""
    content = read(path)
    try:
        return (
            thumbnail_uri(decode(content, THUMBNAIL_SIDE)) if isinstance(content, bytes) else None
        )
    except BadImageError:
        return None
