"""Photos, and the commands that ask about one."""

import asyncio
from collections.abc import Sequence

from markupsafe import Markup
from telegram import ForceReply, Message, Update

from bot.context import Context
from bot.handlers import breeds, messages, one_dog, which_photo
from bot.handlers.attachments import best_size, file_for, has_media, is_photograph, pictures_of
from bot.handlers.buttons import ShownResults
from bot.handlers.conversation import Conversation
from bot.handlers.replies import reply
from bot.handlers.which_photo import OwnLast, Pictures
from bot.storage.records import PhotoRef, RequestKind, SavedResult
from bot.wording import guidance, notices
from core.breed_names import match_name
from core.breeds import breeds as catalogue
from core.verdict import Kind, Verdict


def may_want_an_answer(message: Message) -> bool:
    """Whether the message has media that may be answered. A group's stray stickers do not."""
    addressed = messages.is_private(message) or messages.replies_to_us(message) or _asks(message)
    return has_media(message) and bool(
        addressed or is_photograph(message) or message.media_group_id
    )


async def on_media(update: Update, context: Context) -> None:
    conversation, album = await Conversation.of(update, context), context.album
    if request := await _request_for(conversation, album):
        await _note_album(conversation, album[0], request)
        pictures = [picture for item in album for picture in pictures_of(item)]
        earlier = await one_dog.earlier_photos(conversation, album[0])
        result = await _answer(conversation, pictures, request, earlier)
    else:
        result = await _on_unasked(conversation, album)
    if result:
        await which_photo.note_last(conversation, album[-1], result)


async def on_breed(update: Update, context: Context) -> None:
    """Answers /breed or a mention, about the photo that it means or a breed that it names."""
    conversation, message = await Conversation.of(update, context), messages.message_of(update)
    command = messages.command_of(message)
    words = command.argument if command else messages.without_our_name(message)
    if words and (match_name(words) or (command and not which_photo.shown_by(message))):
        await breeds.look_up(conversation, words)
    else:
        await _answer_what_is_meant(conversation, message, RequestKind.BREED)


async def on_top_five(update: Update, context: Context) -> None:
    conversation = await Conversation.of(update, context)
    await _answer_what_is_meant(conversation, messages.message_of(update), RequestKind.TOP_FIVE)


async def on_me(update: Update, context: Context) -> None:
    conversation, message = await Conversation.of(update, context), messages.message_of(update)
    is_user = conversation.sender > 0
    profile = (
        await context.bot.get_user_profile_photos(conversation.sender, limit=1) if is_user else None
    )
    if not (profile and profile.photos):
        await _ask(
            conversation, guidance.no_profile_picture(conversation.language), RequestKind.BREED
        )
        return
    size = best_size(profile.photos[0])
    picture = PhotoRef(
        file_id=size.file_id,
        file_unique_id=size.file_unique_id,
        file_size=size.file_size,
        poster=conversation.sender,
        message_id=message.message_id,
    )
    await which_photo.note_last(conversation, message, picture)
    if result := await _answer(conversation, [picture], RequestKind.BREED):
        await which_photo.note_last(conversation, message, result)


def _asks(message: Message) -> RequestKind | None:
    command = messages.command_of(message)
    if command and command.for_us and command.name in list(RequestKind):
        return RequestKind(command.name)
    return RequestKind.BREED if messages.mentions_us(message) else None


async def _request_for(conversation: Conversation, album: Sequence[Message]) -> RequestKind | None:
    """What the sender wants to know about these photos, if anything."""
    history, first = conversation.storage.history, album[0]
    if request := next(filter(None, map(_asks, album)), None):
        return request
    if first.media_group_id and (
        request := await history.request(conversation.chat.id, first.media_group_id)
    ):
        return request
    target = messages.replied_to(first)
    if target and messages.is_ours(target):
        if request := await history.request(conversation.chat.id, target.message_id):
            return request
        if not (first.sticker or first.animation):  # those are reactions to what we said
            return RequestKind.BREED
    return RequestKind.BREED if conversation.is_private else None


async def _note_album(conversation: Conversation, item: Message, request: RequestKind) -> None:
    """Remembers an album's request, for an item that comes too late to be handled with it."""
    if item.media_group_id:
        await conversation.storage.history.note_request(
            conversation.sender, conversation.chat.id, item.media_group_id, request
        )


async def _answer_what_is_meant(
    conversation: Conversation, message: Message, request: RequestKind
) -> None:
    language = conversation.language
    match await which_photo.meant_by(conversation, message):
        case Pictures(pictures, incomplete):
            await _answer(conversation, pictures, request)
            if incomplete:
                await _ask(conversation, guidance.ask_for_album(language), request)
        case ShownResults() as shown:
            await _answer_again(conversation, shown, request)
        case OwnLast(picture, result=None) as last:
            if result := await _answer(conversation, [picture], request):
                await which_photo.note_result(conversation, last, result)
        case OwnLast(result=SavedResult() as result) if request is RequestKind.TOP_FIVE:
            await reply(conversation, {1: result}, request)
        case _:  # /breed has nothing to add about a last photo that is answered
            await _ask(conversation, guidance.ask_for_photo(language), request)


async def _answer_again(
    conversation: Conversation, shown: ShownResults, request: RequestKind
) -> None:
    """Answers about the results of an earlier answer. The new asker gets results of their own."""
    items: dict[int, SavedResult] = {}
    for number, result_id in shown.ids.items():
        if earlier := await conversation.storage.history.result(result_id):
            is_own = (earlier.asker, earlier.chat_id) == (conversation.sender, conversation.chat.id)
            items[number] = (
                earlier if is_own else await _save(conversation, earlier.picture, earlier.verdict)
            )
    if items:
        await reply(conversation, items, request, subject=shown.subject)
    else:
        await conversation.send(Markup.escape(guidance.expired(conversation.language)))


async def _answer(
    conversation: Conversation,
    pictures: Sequence[PhotoRef | None],
    request: RequestKind,
    earlier: Sequence[SavedResult] = (),
) -> SavedResult | None:
    """Identifies the pictures and replies. Returns the last one's result, if it has one.

    `earlier` are the results of a dog that the pictures are said to show again.
    """
    present = [picture for picture in pictures if picture]
    outcomes = iter(await conversation.context.photos.identify([file_for(p) for p in present]))
    items: dict[int, SavedResult | Markup] = {}
    for number, picture in enumerate(pictures, 1):
        if picture is None:
            items[number] = notices.no_still(conversation.language)
        elif isinstance(outcome := next(outcomes), Verdict):
            items[number] = await _save(conversation, picture, outcome)
        else:
            items[number] = notices.no_verdict(conversation.language, outcome)
    results = [item for item in items.values() if isinstance(item, SavedResult)]
    if len(results) == len(items) and (
        one := await one_dog.combined(conversation, results, earlier)
    ):
        items, results = {1: one}, [one]
    await reply(conversation, items, request, reply_to=present[0].message_id if present else None)
    await _count(conversation, len(present), results)
    last = items[len(items)]
    return last if isinstance(last, SavedResult) else None


async def _count(conversation: Conversation, photos: int, results: Sequence[SavedResult]) -> None:
    """Adds to the day's counts and the sender's collection, once the answer has gone."""
    storage, sender = conversation.storage, conversation.sender
    collected = (
        storage.users.collect(
            result,
            {one.breeds[0].id for one in result.shown.subjects if one.sure} & catalogue().keys(),
        )
        for result in results
        if result.picture.poster == sender
    )
    verdicts = [result.verdict for result in results]
    await asyncio.gather(storage.stats.count_answer(sender, photos, verdicts), *collected)


async def _on_unasked(conversation: Conversation, album: Sequence[Message]) -> SavedResult | None:
    """In automatic mode, names the dogs in a group's photos. Returns the last one's result."""
    conversation.context.asked = False
    if not (conversation.group and conversation.group.automatic):
        return None
    everything = [(item, picture) for item in album for picture in pictures_of(item)]
    pictures = {
        number: picture
        for number, (item, picture) in enumerate(everything, 1)
        if picture and is_photograph(item)
    }
    files = [file_for(picture) for picture in pictures.values()]
    outcomes = await conversation.context.photos.identify(files)
    results: dict[int, SavedResult] = {}
    for (number, picture), outcome in zip(pictures.items(), outcomes, strict=True):
        if isinstance(outcome, Verdict) and outcome.kind is Kind.DOG:
            dogs = tuple(subject for subject in outcome.subjects if subject.kind is Kind.DOG)
            results[number] = await _save(
                conversation, picture, Verdict(model=outcome.model, subjects=dogs)
            )
    if results:
        await reply(conversation, results, RequestKind.BREED)
        verdicts = [result.verdict for result in results.values()]
        await conversation.storage.stats.count_answer(None, len(results), verdicts)
    return results.get(len(everything))


async def _save(conversation: Conversation, picture: PhotoRef, verdict: Verdict) -> SavedResult:
    result = SavedResult.of(conversation.sender, conversation.chat.id, picture, verdict)
    return await conversation.storage.history.save(result)


async def _ask(conversation: Conversation, question: Markup, request: RequestKind) -> None:
    """Asks for a photo as a reply, which reaches us even in privacy mode."""
    sent = await conversation.send(question, ForceReply(selective=True))
    await conversation.storage.history.note_request(
        conversation.sender, conversation.chat.id, sent.message_id, request
    )
