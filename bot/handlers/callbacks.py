"""Button presses: who may press a result's buttons, and the buttons that show more of it."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from telegram import Message, Update
from telegram.error import TelegramError
from telegram.ext import CallbackQueryHandler

from bot.context import Context, Handler
from bot.handlers.buttons import Action, for_each_subject, is_overview, keyboard
from bot.handlers.conversation import Conversation, own_language
from bot.handlers.replies import reply
from bot.storage.records import RequestKind, SavedResult
from bot.wording import guidance

Alert = str | None
"""What a press's handler has to tell the presser alone."""


@dataclass(frozen=True)
class Press:
    """A press by someone to whom the result belongs."""

    conversation: Conversation
    result: SavedResult
    subject: int
    choice: str | None
    owner_id: int
    """Who the presser is to the result: themselves, or the chat as which they posted."""
    under_overview: bool
    """The button is under an answer about several subjects."""


def on_press(pattern: str | None, act: Callable[[Update, Context], Awaitable[Alert]]) -> Handler:
    """Acts first and then answers the query, which Telegram refuses once it is seconds old."""

    async def handle(update: Update, context: Context) -> None:
        await toast(update, await act(update, context))

    return CallbackQueryHandler(handle, pattern)


async def toast(update: Update, alert: Alert) -> None:
    """Ends the client's spinner, if it is not too late for that."""
    assert update.callback_query is not None
    with suppress(TelegramError):
        await update.callback_query.answer(alert, show_alert=bool(alert))


def owner_only(action: Action, callback: Callable[[Press], Awaitable[None]]) -> Handler:
    """The only way from a button to a result's photo or its corrections."""

    async def act(update: Update, context: Context) -> Alert:
        data, message = context.match, update.effective_message
        assert data is not None
        conversation = await Conversation.of(update, context)
        result = await conversation.storage.history.result(data["result"])
        subject = int(data["subject"])
        if result is None or subject >= max(1, len(result.verdict.subjects)):
            return guidance.expired(own_language(update, context))
        if not (owner_id := await _owner_id(conversation, result)):
            return guidance.not_yours(own_language(update, context))
        overview = isinstance(message, Message) and is_overview(message)
        await callback(Press(conversation, result, subject, data["choice"], owner_id, overview))
        return None

    return on_press(action.pattern, act)


async def on_unknown(update: Update, context: Context) -> None:
    """Data that none of our buttons sends gets only the end of its spinner."""


async def open_photo(press: Press) -> None:
    await reply(press.conversation, {1: press.result}, RequestKind.BREED)


async def open_subject(press: Press) -> None:
    await reply(press.conversation, {1: press.result}, RequestKind.BREED, subject=press.subject)


async def top_five(press: Press) -> None:
    conversation, language = press.conversation, press.conversation.language
    if press.under_overview:
        choices = for_each_subject(language, press.result, Action.TOP_FIVE)
        await conversation.send(guidance.which_one(language), keyboard(*choices))
    else:
        await reply(conversation, {1: press.result}, RequestKind.TOP_FIVE, subject=press.subject)


async def _owner_id(conversation: Conversation, result: SavedResult) -> int | None:
    """The asker anywhere; the photo's poster only in the chat where the answer was given."""
    if conversation.sender == result.asker:
        return conversation.sender
    if result.chat_id != conversation.chat.id:
        return None
    if conversation.sender == result.picture.poster:
        return conversation.sender
    # A press reveals the user behind an anonymous admin or a channel, and no more than that.
    if result.asker < 0 and await conversation.is_admin(conversation.sender):
        return result.asker
    return None
