"""Several photos of one dog, in an album or in reply to an unsure answer, get one verdict."""

from collections.abc import Sequence

from markupsafe import Markup
from telegram import Message

from bot.combining import combine, may_be_one_dog, shows_one_dog
from bot.handlers import messages
from bot.handlers.buttons import results_shown_by
from bot.handlers.callbacks import Press
from bot.handlers.conversation import Conversation
from bot.handlers.replies import reply
from bot.storage.records import RequestKind, SavedResult
from bot.wording import guidance

_MOST_PHOTOS = 10


async def earlier_photos(conversation: Conversation, message: Message) -> list[SavedResult]:
    """The results of the sender's unsure answer, if the message adds a photo to one."""
    target = messages.replied_to(message)
    shown = results_shown_by(target) if target and messages.is_ours(target) else None
    if shown is None or len(shown.ids) > 1:
        return []
    result = await conversation.storage.history.result(shown.ids[1])
    if not (
        result and result.asker == conversation.sender and result.chat_id == conversation.chat.id
    ):
        return []
    if result.shown.sure or not shows_one_dog(result.verdict):
        return []
    return await _parts_of(conversation, result) if result.parts else [result]


async def combined(
    conversation: Conversation, results: Sequence[SavedResult], earlier: Sequence[SavedResult]
) -> SavedResult | None:
    """One result for them all, unless they seem to show different dogs."""
    files = {result.picture.file_unique_id: result for result in [*earlier, *results]}
    parts = list(files.values())[-_MOST_PHOTOS:]
    verdicts = [part.verdict for part in parts]
    if len(parts) < 2 or not all(map(shows_one_dog, verdicts)):
        return None
    # A reply says that it is the same dog. Only a photo that is sure of another breed outweighs it.
    is_vouched_for = earlier and not any(verdict.sure for verdict in verdicts)
    if not (is_vouched_for or may_be_one_dog(verdicts)):
        return None
    first = results[0]
    shown = first.picture.file_unique_id  # the box has to be that of the photo that is drawn on
    parts_from_shown = sorted(parts, key=lambda part: part.picture.file_unique_id != shown)
    verdict = combine([part.verdict for part in parts_from_shown])
    ids = tuple(part.id for part in parts)
    result = SavedResult.of(first.asker, first.chat_id, first.picture, verdict, ids)
    return await conversation.storage.history.save(result)


async def separate(press: Press) -> None:
    """Answers photo by photo after all."""
    conversation = press.conversation
    if parts := await _parts_of(conversation, press.result):
        await reply(conversation, dict(enumerate(parts, 1)), RequestKind.BREED)
    else:
        await conversation.send(Markup.escape(guidance.expired(conversation.language)))


async def _parts_of(conversation: Conversation, result: SavedResult) -> list[SavedResult]:
    parts = [await conversation.storage.history.result(each) for each in result.parts]
    return [part for part in parts if part]
