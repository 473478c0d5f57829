"""Text and its entities: Telegram's strict HTML, and what it marks by itself."""

import re
from dataclasses import dataclass, field

from sandbox.protocol import ApiError, Json

MAX_TEXT = 4096
MAX_CAPTION = 1024

_STYLES = {
    **dict.fromkeys(("b", "strong"), "bold"),
    **dict.fromkeys(("i", "em"), "italic"),
    **dict.fromkeys(("u", "ins"), "underline"),
    **dict.fromkeys(("s", "strike", "del"), "strikethrough"),
    **dict.fromkeys(("span", "tg-spoiler"), "spoiler"),
    "a": "text_link",
    "code": "code",
    "pre": "pre",
    "blockquote": "blockquote",
}
_TAG = re.compile(r"<(/?)([^\s>]*)([^>]*)(>?)")
_HREF = re.compile(r"""href\s*=\s*(["'])(.*?)\1""", re.DOTALL)
_ESCAPE = re.compile(r"&(?:(lt|gt|amp|quot)|#(\d{1,6})|#x([0-9a-fA-F]{1,5}));")
_NAMED = {"lt": "<", "gt": ">", "amp": "&", "quot": '"'}
_RECOGNISED = re.compile(
    r"(?P<url>https?://\S*[^\s.,!?)])"
    r"|(?<![\w/<>])(?P<bot_command>/[A-Za-z0-9_]{1,64}(?:@[A-Za-z0-9_]{3,32})?)(?![\w/<>])"
    r"|(?<!\w)(?P<mention>@[A-Za-z0-9_]{4,32})(?!\w)"
)


@dataclass(frozen=True, slots=True)
class Text:
    plain: str = ""
    entities: list[Json] = field(default_factory=list)

    def marked(self, kind: str) -> list[str]:
        """The pieces of the text that are entities of one type."""
        units = self.plain.encode("utf-16-le")
        return [
            units[2 * entity["offset"] : 2 * (entity["offset"] + entity["length"])].decode(
                "utf-16-le"
            )
            for entity in self.entities
            if entity["type"] == kind
        ]


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def typed(text: str) -> Text:
    """What a person typed, with its commands, mentions and links marked."""
    return _finish(text, [])


def formatted(params: Json, name: str) -> Text:
    """The text or caption called `name` among a call's parameters."""
    source, mode = params.get(name, ""), params.get("parse_mode", "").lower()
    if mode == "html":
        text = _finish(*_parse_html(source))
    elif mode:
        raise ApiError(400, "unsupported parse_mode")
    else:
        text = _finish(source, params.get("entities") or params.get("caption_entities") or [])
    if name == "caption":
        if len(text.plain) > MAX_CAPTION:
            raise ApiError(400, "message caption is too long")
    elif not text.plain:
        raise ApiError(400, "message text is empty")
    elif len(text.plain) > MAX_TEXT:
        raise ApiError(400, "message is too long")
    return text


def _finish(text: str, styles: list[Json]) -> Text:
    plain = text.strip()
    cut, length = len(text) - len(text.lstrip()), utf16_length(plain)
    entities = []
    for style in styles:
        start = max(style["offset"] - cut, 0)
        end = min(style["offset"] + style["length"] - cut, length)
        if end > start:
            entities.append({**style, "offset": start, "length": end - start})
    literal = [entity for entity in entities if entity["type"] in {"code", "pre", "text_link"}]
    for found in _RECOGNISED.finditer(plain):
        offset = utf16_length(plain[: found.start()])
        if not any(0 <= offset - entity["offset"] < entity["length"] for entity in literal):
            entities.append(
                {"type": found.lastgroup, "offset": offset, "length": utf16_length(found[0])}
            )
    return Text(plain, sorted(entities, key=lambda entity: (entity["offset"], -entity["length"])))


def _parse_html(source: str) -> tuple[str, list[Json]]:
    plain, position = "", 0
    entities: list[Json] = []
    opened: list[tuple[str, Json]] = []
    for tag in _TAG.finditer(source):
        plain += _unescape(source[position : tag.start()])
        position = tag.end()
        name, offset = tag[2].lower(), utf16_length(plain)
        where = f"at byte offset {len(source[: tag.start()].encode())}"
        if not tag[1]:
            if not tag[4]:
                raise _unparsable(f"Unclosed start tag {where}")
            if name not in _STYLES:
                raise _unparsable(f'Unsupported start tag "{name}" {where}')
            opened.append((name, {**_style(name, tag[3], where), "offset": offset}))
            continue
        if not opened:
            raise _unparsable(f"Unexpected end tag {where}")
        expected, entity = opened.pop()
        if name != expected or not tag[4]:
            raise _unparsable(
                f'Unmatched end tag {where}, expected "</{expected}>", found "</{name}>"'
            )
        if entity.get("url") != "":
            entities.append({**entity, "length": offset - entity["offset"]})
    if opened:
        raise _unparsable(f'Can\'t find end tag corresponding to start tag "{opened[-1][0]}"')
    return plain + _unescape(source[position:]), entities


def _style(name: str, attributes: str, where: str) -> Json:
    if name == "a":
        link = _HREF.search(attributes)
        return {"type": "text_link", "url": _unescape(link[2]) if link else ""}
    if name == "span" and "tg-spoiler" not in attributes:
        raise _unparsable(f'Tag "span" must have class "tg-spoiler" {where}')
    if name == "blockquote" and "expandable" in attributes:
        return {"type": "expandable_blockquote"}
    return {"type": _STYLES[name]}


def _unescape(text: str) -> str:
    """Replaces one escape. Telegram knows four by name, and shows any other as it is."""
    return _ESCAPE.sub(
        lambda found: (
            _NAMED[found[1]] if found[1] else chr(int(found[2]) if found[2] else int(found[3], 16))
        ),
        text,
    )


def _unparsable(detail: str) -> ApiError:
    return ApiError(400, f"can't parse entities: {detail}")
