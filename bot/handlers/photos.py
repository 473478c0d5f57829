"""Photos, and the commands that ask about one."""

from collections.abc import Sequence

from markupsafe import Markup
from telegram import ForceReply, Message, Update

from bot.handlers import breeds, reading
from bot.handlers.attachments import best_size, file_for, has_media, is_photograph, picture_of
from bot.handlers.buttons import Action
from bot.handlers.conversation import Conversation
from bot.handlers.replies import reply
from bot.memory.records import Picture, Result, Said, Wish
from bot.services import Context
from bot.wording import guidance, notices
from core.breeds import match_breed
from core.errors import ImageFault
from core.verdict import Kind, Verdict


def may_want_an_answer(message: Message) -> bool:
    """Stickers and GIFs that fly about in a group are dropped before they are stored."""
    addressed = reading.is_private(message) or reading.replies_to_us(message) or _asks(message)
    return has_media(message) and bool(
        addressed or is_photograph(message) or message.media_group_id
    )


async def on_media(update: Update, context: Context) -> None:
    chat, album = await Conversation.of(update, context), context.album
    if wish := await _wish_for(chat, album):
        await _note_album(chat, album[0], wish)
        await _answer(chat, [picture_of(item) for item in album], wish)
    else:
        await _on_unasked(chat, album)


async def on_breed(update: Update, context: Context) -> None:
    """/breed, or a mention: about the photo that it replies to, or a breed that it names."""
    chat, message = await Conversation.of(update, context), reading.message_of(update)
    command = reading.command_of(message)
    words = command.argument if command else reading.without_our_name(message)
    target = reading.replied_to(message)
    points_at_photo = target is not None and has_media(target) and not reading.is_ours(target)
    if words and (match_breed(words) or (command and not points_at_photo)):
        await breeds.look_up(chat, words)
    else:
        await _answer_what_is_meant(chat, message, Wish.BREED)


async def on_top_five(update: Update, context: Context) -> None:
    chat = await Conversation.of(update, context)
    await _answer_what_is_meant(chat, reading.message_of(update), Wish.TOP_FIVE)


async def on_me(update: Update, context: Context) -> None:
    chat = await Conversation.of(update, context)
    is_user = chat.sender > 0
    profile = await context.bot.get_user_profile_photos(chat.sender, limit=1) if is_user else None
    if not (profile and profile.photos):
        await _ask(chat, guidance.no_profile_picture(chat.language), Wish.BREED)
        return
    size = best_size(profile.photos[0])
    picture = Picture(
        file_id=size.file_id,
        file_unique_id=size.file_unique_id,
        file_size=size.file_size,
        poster=chat.sender,
    )
    await _answer(chat, [picture], Wish.BREED)


def _asks(message: Message) -> Wish | None:
    command = reading.command_of(message)
    if command and command.for_us and command.name in list(Wish):
        return Wish(command.name)
    return Wish.BREED if reading.mentions_us(message) else None


async def _wish_for(chat: Conversation, album: Sequence[Message]) -> Wish | None:
    """What the sender wants to know about these photos, if anything."""
    history, first = chat.memory.history, album[0]
    if wish := next(filter(None, map(_asks, album)), None):
        return wish
    if first.media_group_id and (wish := await history.wish(chat.chat.id, first.media_group_id)):
        return wish
    target = reading.replied_to(first)
    if target and reading.is_ours(target):
        if wish := await history.wish(chat.chat.id, target.message_id):
            return wish
        if not (first.sticker or first.animation):  # those are reactions to what we said
            return Wish.BREED
    return Wish.BREED if chat.is_private else None


async def _note_album(chat: Conversation, item: Message, wish: Wish) -> None:
    """Only one item has the caption, and another may come too late to be handled with it."""
    if item.media_group_id:
        await chat.memory.history.note_wish(chat.sender, chat.chat.id, item.media_group_id, wish)


async def _answer_what_is_meant(chat: Conversation, message: Message, wish: Wish) -> None:
    history, target = chat.memory.history, reading.replied_to(message)
    last = await history.last_photo(chat.sender, chat.chat.id)
    last_picture = last.picture if isinstance(last, Result) else last
    if target and target.is_automatic_forward and last_picture:
        # Under a channel's post, every comment seems to reply to the post.
        target = None if last_picture.thread_id == target.message_id else target

    if target and reading.is_ours(target):
        said = await history.said(chat.chat.id, target.message_id)
        if said or _bears_a_result(target):
            await _answer_again(chat, said, wish)
            return
    elif target and has_media(target):
        await _answer(chat, [picture_of(target)], wish)
        return

    if isinstance(last, Picture):
        await _answer(chat, [last], wish, reply_to=message.message_id)
    elif last and wish is Wish.TOP_FIVE:
        await reply(chat, {1: last}, wish)
    else:
        await _ask(chat, guidance.ask_for_photo(chat.language), wish)


def _bears_a_result(ours: Message) -> bool:
    """So that /top5 on an expired answer is not taken to mean some other photo."""
    rows = ours.reply_markup.inline_keyboard if ours.reply_markup else ()
    marks = Action.NOT_RIGHT, Action.OPEN_PHOTO, Action.TOP_FIVE
    return any(action.is_on(button) for action in marks for row in rows for button in row)


async def _answer_again(chat: Conversation, said: Said | None, wish: Wish) -> None:
    """Anyone who can reply to an answer may ask about it, and gets a result of their own."""
    items: dict[int, Result] = {}
    for number, result_id in said.results.items() if said else ():
        if earlier := await chat.memory.history.result(result_id):
            items[number] = await _save(chat, earlier.picture, earlier.verdict)
    if said and items:
        await reply(chat, items, wish, subject=said.subject or None)
    else:
        await chat.send(Markup.escape(guidance.expired(chat.language)))


async def _answer(
    chat: Conversation,
    pictures: Sequence[Picture | None],
    wish: Wish,
    reply_to: int | None = None,
) -> None:
    """None among `pictures` is a video or sticker that came with no still."""
    present = [picture for picture in pictures if picture]
    outcomes = iter(await chat.context.photos.identify([file_for(p) for p in present]))
    items: dict[int, Result | Markup] = {}
    own: Result | Picture | None = None
    for number, picture in enumerate(pictures, 1):
        if picture is None:
            items[number] = notices.no_still(chat.language)
            continue
        outcome = next(outcomes)
        latest: Result | Picture = picture
        if isinstance(outcome, Verdict):
            items[number] = latest = await _save(chat, picture, outcome)
        else:
            items[number] = notices.no_verdict(chat.language, outcome)
        if picture.poster == chat.sender and outcome is not ImageFault.NOT_AN_IMAGE:
            own = latest
    if isinstance(own, Picture):  # or else /top5 would pass over it to an older photo
        await chat.memory.history.note_photo(chat.chat.id, own)
    await reply(
        chat,
        items,
        wish,
        reply_to=reply_to or (present[0].message_id if present else None),
        last_photo=own if isinstance(own, Result) else None,
    )


async def _on_unasked(chat: Conversation, album: Sequence[Message]) -> None:
    """Silence or, in automatic mode, an answer about the dogs and nothing else."""
    pictures = {
        number: picture
        for number, item in enumerate(album, 1)
        if is_photograph(item) and (picture := picture_of(item))
    }
    if not pictures:
        return
    await chat.memory.history.note_photo(chat.chat.id, pictures[max(pictures)])
    if not (await chat.memory.groups.settings(chat.chat.id)).automatic:
        return
    files = [file_for(picture) for picture in pictures.values()]
    outcomes = await chat.context.photos.identify(files, asked=False)
    results: dict[int, Result] = {}
    for (number, picture), outcome in zip(pictures.items(), outcomes, strict=True):
        if isinstance(outcome, Verdict) and outcome.kind is Kind.DOG:
            dogs = tuple(subject for subject in outcome.subjects if subject.kind is Kind.DOG)
            results[number] = await _save(
                chat, picture, Verdict(model=outcome.model, subjects=dogs)
            )
    if results:
        reply_to = results[min(results)].picture.message_id
        last_photo = results.get(max(pictures))
        await reply(chat, results, Wish.BREED, reply_to=reply_to, last_photo=last_photo)


async def _save(chat: Conversation, picture: Picture, verdict: Verdict) -> Result:
    result = Result.of(chat.sender, chat.chat.id, picture, verdict)
    await chat.memory.history.save(result)
    return result


async def _ask(chat: Conversation, question: Markup, wish: Wish) -> None:
    """A reply to us arrives even in privacy mode, which hides the group's other photos."""
    sent = await chat.send(question, ForceReply(selective=True))
    await chat.memory.history.note_wish(chat.sender, chat.chat.id, sent.message_id, wish)
