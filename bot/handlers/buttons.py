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
from bot.wording.answers import ICONS, left_to_right, subject_label
from bot.wording.language import Language
from core.crosses import BreedOrCross, breed_or_cross, short_id
from core.verdict import Doubt, Kind, Verdict

SHARE_MARK = "#"
Row = list[InlineKeyboardButton]


class Action(StrEnum):
    """Each is followed by `:result:subject`, and PICK by `:choice` too."""

    OPEN_PHOTO = "photo"
    OPEN_SUBJECT = "one"
    TOP_FIVE = "top5"
    SEPARATE = "apart"
    CONFIRM = "yes"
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
WHICH_BREED_PATTERN = r"^breeds:(?P<result>[0-9a-f]+)$"


def about_button(label: str, breed: BreedOrCross) -> InlineKeyboardButton:
    return InlineKeyboardButton(label, callback_data=f"about:{short_id(breed)}")


def keyboard(*rows: Row) -> InlineKeyboardMarkup:
    return InlineKeyboardMarkup([row for row in rows if row])


def in_rows(buttons: Sequence[InlineKeyboardButton], width: int) -> list[Row]:
    return [list(buttons[start : start + width]) for start in range(0, len(buttons), width)]


def in_two_rows(buttons: Sequence[InlineKeyboardButton]) -> list[Row]:
    """The first row is the shorter, so that the likeliest choice has room for its name."""
    half = len(buttons) // 2
    return [list(buttons[:half]), list(buttons[half:])]


def under_answer(
    language: Language, bot: Bot, result: SavedResult, subject: int | None, *, ranked: bool = False
) -> InlineKeyboardMarkup:
    """Two rows, without the buttons that would do nothing.

    With no `subject` they are for the whole photo.
    """
    subjects, chosen = result.shown.subjects, subject or 0
    judge = [Action.NOT_RIGHT.button(language.label("✏️ Not right?"), result, chosen)]
    if not subjects:
        return keyboard(judge)
    is_one = subject is not None or len(subjects) == 1
    if is_one and subjects[chosen].kind is Kind.DOG and chosen not in result.labels:
        judge.insert(0, Action.CONFIRM.button(language.label("✅ That's right!"), result, chosen))
    if result.parts and not (ranked or result.labels):
        judge.append(Action.SEPARATE.button(language.label("Different dogs?"), result))
    more = [] if ranked else [Action.TOP_FIVE.button(language.label("📊 Top 5"), result, chosen)]
    about = language.label("📖 About")
    match known_breeds(result.shown, subject):
        case [breed]:
            more.append(about_button(about, breed))
        case [_, *_]:
            more.append(InlineKeyboardButton(about, callback_data=f"breeds:{result.id}"))
    share = []
    # Inline mode knows only users, so an anonymous admin's result could never be shared.
    if bot.supports_inline_queries and result.asker > 0:
        query = SHARE_MARK + result.id + ("" if subject is None else f":{subject}")
        label = (
            language.label("📤 Share") if len(subjects) <= 2 or (is_one and not ranked) else "📤"
        )
        share.append(InlineKeyboardButton(label, switch_inline_query=query))
    if len(subjects) == 1 or (is_one and not ranked):
        return keyboard(more + share, judge)
    action = Action.TOP_FIVE if ranked else Action.OPEN_SUBJECT
    numbers = [
        action.button(f"{ICONS[one.kind]} {number}", result, subjects.index(one))
        for number, one in enumerate(left_to_right(result.shown), 1)
    ]
    return keyboard(numbers + share, more + judge)


def known_breeds(verdict: Verdict, subject: int | None = None) -> list[BreedOrCross]:
    """The catalogue's entries for the best guess of one subject, or of each from the left."""
    chosen = left_to_right(verdict) if subject is None else [verdict.subjects[subject]]
    ids = dict.fromkeys(one.breeds[0].id for one in chosen if one.doubt is not Doubt.UNFAMILIAR)
    return list(filter(None, map(breed_or_cross, ids)))


def for_each_subject(
    language: Language, result: SavedResult, action: Action, choice: str | None = None
) -> list[Row]:
    """The choices after "Which one do you mean?"."""
    rows = []
    for number, one in enumerate(left_to_right(result.shown), 1):
        label = f"{ICONS[one.kind]} {number} · {subject_label(language, one)}"
        rows.append([action.button(label, result, result.shown.subjects.index(one), choice)])
    return rows


def under_album(results: Mapping[int, SavedResult], action: Action) -> InlineKeyboardMarkup:
    icons = ICONS | {Kind.OTHER: "🔍"}
    each = [action.button(f"{icons[r.shown.kind]} {number}", r) for number, r in results.items()]
    return keyboard(*in_rows(each, 5))


class ShownResults(NamedTuple):
    """What one of our answers is about."""

    ids: dict[int, str]
    """Result ids, by the photo's place in its album."""
    subject: int | None = None
    """None for the whole photo."""


def results_shown_by(answer: Message) -> ShownResults | None:
    """Reads back the buttons of a message of ours. None if they name no result."""
    buttons = _buttons(answer, *Action)
    ids = {data["result"] for _, data in buttons}
    if len(ids) > 1:
        return ShownResults({int(label.split()[-1]): data["result"] for label, data in buttons})
    if not ids:
        return None
    corrected = _buttons(answer, Action.NOT_RIGHT, Action.SEARCH)
    is_about_one = len(corrected) == 1 and not is_overview(answer)
    return ShownResults({1: ids.pop()}, int(corrected[0][1]["subject"]) if is_about_one else None)


def is_overview(answer: Message) -> bool:
    """Whether it lists several subjects. Its buttons' data cannot say so: it names the first."""
    return bool(_buttons(answer, Action.OPEN_SUBJECT))


def _buttons(answer: Message, *actions: Action) -> list[tuple[str, re.Match[str]]]:
    rows = answer.reply_markup.inline_keyboard if answer.reply_markup else ()
    return [
        (button.text, data)
        for button in (button for row in rows for button in row)
        for action in actions
        if (data := re.match(action.pattern, str(button.callback_data)))
    ]


def try_it(language: Language, bot: Bot) -> InlineKeyboardMarkup:
    """A link to the bot, for messages in chats that it has not joined."""
    return keyboard([InlineKeyboardButton(language.label("🐶 Try your own photo"), url=bot.link)])
