"""Keyboards, and the data that their buttons send back.

Buttons stay in chats for good, so this format cannot change. A client can send any data that it
likes: `callbacks.py` checks who presses, and nothing relies on an id being secret.
"""

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from telegram import Bot, InlineKeyboardButton, InlineKeyboardMarkup, Message

from bot.storage.records import SavedResult
from bot.wording.answers import ICONS, left_to_right
from bot.wording.language import Language
from core.breeds import Breed, breeds
from core.verdict import Kind

SHARE_MARK = "#"
Row = list[InlineKeyboardButton]


class Action(StrEnum):
    """Each is followed by `:result:subject`, and PICK by `:choice` too."""

    OPEN_PHOTO = "photo"
    OPEN_SUBJECT = "one"
    TOP_FIVE = "top5"
    NOT_RIGHT = "fix"
    SEARCH = "find"
    PICK = "pick"
    CANCEL = "stop"

    @property
    def pattern(self) -> str:
        return rf"^{self}:(?P<result>[0-9a-f]+):(?P<subject>[0-9])(?::(?P<choice>.+))?$"

    def button(
        self, label: str, result: SavedResult, subject: int = 0, choice: str | None = None
    ) -> InlineKeyboardButton:
        data = ":".join(filter(None, [self, result.id, str(subject), choice]))
        return InlineKeyboardButton(label, callback_data=data)


ABOUT_PATTERN = r"^about:(?P<breed>.+)$"


def about_button(label: str, breed: Breed) -> InlineKeyboardButton:
    return InlineKeyboardButton(label, callback_data=f"about:{breed.id}")


def keyboard(*rows: Row) -> InlineKeyboardMarkup:
    return InlineKeyboardMarkup([row for row in rows if row])


def in_rows(buttons: Sequence[InlineKeyboardButton], width: int) -> list[Row]:
    return [list(buttons[start : start + width]) for start in range(0, len(buttons), width)]


def under_answer(
    language: Language,
    bot: Bot,
    result: SavedResult,
    subject: int = 0,
    *,
    numbers: Action | None = None,
    ranked: bool = False,
) -> InlineKeyboardMarkup:
    """The four buttons, less those that would do nothing. `numbers` adds one for each subject."""
    subjects = result.verdict.subjects
    not_right = Action.NOT_RIGHT.button(language.label("✏️ Not right?"), result, subject)
    if not subjects:
        return keyboard([not_right])
    four = []
    if not ranked:
        four.append(Action.TOP_FIVE.button(language.label("📊 Top 5"), result, subject))
    if breed := breeds().get(subjects[subject].breeds[0].id):
        four.append(about_button(language.label("📖 About this breed"), breed))
    # Inline mode knows only users, so an anonymous admin's result could never be shared.
    if bot.supports_inline_queries and result.asker > 0:
        query = SHARE_MARK + result.id
        four.append(InlineKeyboardButton(language.label("📤 Share"), switch_inline_query=query))
    each = [
        numbers.button(f"{ICONS[one.kind]} {number}", result, subjects.index(one))
        for number, one in enumerate(left_to_right(result.verdict), 1)
        if numbers and len(subjects) > 1
    ]
    return keyboard(each, *in_rows([*four, not_right], 2))


def under_album(results: Mapping[int, SavedResult], action: Action) -> InlineKeyboardMarkup:
    icons = ICONS | {Kind.OTHER: "🔍"}
    each = [action.button(f"{icons[r.verdict.kind]} {number}", r) for number, r in results.items()]
    return keyboard(*in_rows(each, 5))


class ShownResults(NamedTuple):
    """What one of our answers is about."""

    ids: dict[int, str]
    """Result ids, by the photo's place in its album."""
    subject: int = 0


def results_shown_by(answer: Message) -> ShownResults | None:
    """Reads back the buttons of `under_answer` or `under_album`. None for any other message."""
    rows = answer.reply_markup.inline_keyboard if answer.reply_markup else ()

    def buttons_for(*actions: Action) -> list[tuple[str, re.Match[str]]]:
        return [
            (button.text, data)
            for button in (button for row in rows for button in row)
            for action in actions
            if (data := re.match(action.pattern, str(button.callback_data)))
        ]

    for _, data in buttons_for(Action.NOT_RIGHT):
        return ShownResults({1: data["result"]}, int(data["subject"]))
    numbered = buttons_for(Action.OPEN_PHOTO, Action.TOP_FIVE)
    ids = {int(label.split()[-1]): data["result"] for label, data in numbered}
    return ShownResults(ids) if ids else None


def try_it(language: Language, bot: Bot) -> InlineKeyboardMarkup:
    """A link to the bot, for messages in chats that it has not joined."""
    return keyboard([InlineKeyboardButton(language.label("🐶 Try your own photo"), url=bot.link)])
