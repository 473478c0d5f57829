"""Who may press a result's buttons, and the buttons that show more of it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from telegram import CallbackQuery, Update
from telegram.ext import CallbackQueryHandler

from bot.context import Context, Handler
from bot.handlers.buttons import Action
from bot.handlers.conversation import Conversation, own_language
from bot.handlers.replies import reply
from bot.storage.records import RequestKind, SavedResult
from bot.wording import guidance


@dataclass(frozen=True)
class Press:
    """A press by someone to whom the result belongs."""

    conversation: Conversation
    result: SavedResult
    subject: int
    choice: str | None
    owner_id: int
    """Who the presser is to the result: themselves, or the chat as which they posted."""

    @property
    def photo_id(self) -> int | None:
        here = self.result.chat_id == self.conversation.chat.id
        return self.result.picture.message_id if here else None


def query_of(update: Update) -> CallbackQuery:
    assert update.callback_query is not None
    return update.callback_query


def owner_only(action: Action, callback: Callable[[Press], Awaitable[None]]) -> Handler:
    """The only way from a button to a result."""

    async def on_press(update: Update, context: Context) -> None:
        query, data = query_of(update), context.match
        assert data is not None
        conversation = await Conversation.of(update, context)
        result, subject = (
            await conversation.storage.history.result(data["result"]),
            int(data["subject"]),
        )
        if result is None or subject >= max(1, len(result.verdict.subjects)):
            await query.answer(guidance.expired(own_language(update)), show_alert=True)
        elif owner_id := await _owner_id(conversation, result):
            await query.answer()
            await callback(Press(conversation, result, subject, data["choice"], owner_id))
        else:
            await query.answer(guidance.not_yours(own_language(update)), show_alert=True)

    return CallbackQueryHandler(on_press, pattern=action.pattern)


async def on_unknown(update: Update, context: Context) -> None:
    """Ends the client's spinner."""
    await query_of(update).answer()


async def open_photo(press: Press) -> None:
    await reply(press.conversation, {1: press.result}, RequestKind.BREED, reply_to=press.photo_id)


async def open_subject(press: Press) -> None:
    subject = press.subject if press.result.verdict.subjects else None
    await reply(press.conversation, {1: press.result}, RequestKind.BREED, subject=subject)


async def top_five(press: Press) -> None:
    subject = press.subject or None
    await reply(
        press.conversation,
        {1: press.result},
        RequestKind.TOP_FIVE,
        subject=subject,
        reply_to=press.photo_id,
    )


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
