"""That's right! and Not right?: the sender says what the dog is, and we keep and count that."""

from collections.abc import Sequence
from contextlib import suppress

from markupsafe import Markup
from telegram import ForceReply, InlineKeyboardMarkup, Message
from telegram.error import BadRequest

from bot.handlers import messages
from bot.handlers.buttons import Action, Row, for_each_subject, in_two_rows, keyboard, under_answer
from bot.handlers.callbacks import Press
from bot.handlers.conversation import Conversation
from bot.labels import MISSED, NOT_A_DOG
from bot.storage.records import Correcting, Correction, SavedResult
from bot.storage.stats import Event
from bot.wording import answers, corrections, guidance
from bot.wording.breeds import name, not_found
from bot.wording.language import Language
from core.breed_names import Match, guess_name
from core.breeds import breeds
from core.crosses import MIX, BreedOrCross, breed_or_cross, short_id
from core.verdict import Doubt, Guess, Kind

SEARCH_MATCHES = 4


async def confirm(press: Press) -> None:
    """An answer that names several subjects or candidates is first asked about."""
    conversation, result, subject = press.conversation, press.result, press.subject
    language, one = conversation.language, result.shown.subjects[subject : subject + 1]
    if press.under_overview:
        choices = for_each_subject(language, result, Action.CONFIRM)
        await conversation.send(guidance.which_one(language), keyboard(*choices))
    elif not one or one[0].kind is not Kind.DOG:
        await conversation.send(corrections.glad(language))
    elif one[0].sure or one[0].doubt is Doubt.MIX:
        label = one[0].breeds[0].id if one[0].sure else MIX
        await conversation.send(*await _label(press, label))
    else:
        picks = [
            Action.PICK.button(name(language, guess), result, subject, str(rank))
            for rank, guess in enumerate(answers.candidates(one[0]))
        ]
        await conversation.send(guidance.which_one(language), keyboard(*in_two_rows(picks)))


async def not_right(press: Press) -> None:
    language, result, subject = press.conversation.language, press.result, press.subject
    missed = [Action.PICK.button(language.label("🐕 You missed my dog"), result, subject, MISSED)]
    if press.under_overview:
        choices = for_each_subject(language, result, Action.NOT_RIGHT)
        await press.conversation.send(
            guidance.which_one(language),
            keyboard(*choices, missed, _cancel(language, result, subject)),
        )
        return
    guesses = _guesses(result, subject)
    current = result.labels.get(subject) or (guesses[0].id if guesses else None)
    # A guess goes by its rank, because a model folder's ids may not fit a button's 64 bytes.
    picks = [
        [Action.PICK.button(name(language, guess), result, subject, str(rank))]
        for rank, guess in enumerate(guesses)
        if guess.id != current
    ]
    others = [Action.PICK.button(language.label("A mixed breed"), result, subject, MIX)]
    if guesses or subject in result.labels:
        others.append(Action.PICK.button(language.label("Not a dog"), result, subject, NOT_A_DOG))
    search = Action.SEARCH.button(language.label("🔎 Another breed"), result, subject)
    last_row = [search, *_cancel(language, result, subject)]
    await press.conversation.send(
        corrections.pick(language), keyboard(*picks, others, missed, last_row)
    )


async def search(press: Press) -> None:
    conversation = press.conversation
    history, chat_id = conversation.storage.history, conversation.chat.id
    waiting = Correcting(result=press.result.id, subject=press.subject)
    await history.start_correcting(press.owner_id, chat_id, waiting)
    await _close(conversation)
    is_anonymous = press.owner_id != conversation.sender
    may_be_named = not (conversation.is_private or is_anonymous)
    question = corrections.type_the_name(
        conversation.language, conversation.sender if may_be_named else None
    )
    sent = await conversation.send(
        question, _force_reply(conversation), reply_to=conversation.photo_of(press.result)
    )
    await history.start_correcting(press.owner_id, chat_id, waiting.asked_in(sent.message_id))


async def pick(press: Press) -> None:
    conversation, result, choice = press.conversation, press.result, press.choice or ""
    history = conversation.storage.history
    ranked = {str(rank): guess.id for rank, guess in enumerate(_guesses(result, press.subject))}
    if choice == MISSED:
        # Beside other dogs it is a correction of the photo, and leaves theirs as they are.
        kind = result.verdict.kind
        correction = Correction(result.verdict.model, f"({kind})", MISSED)
        await history.correct(result, None if kind is Kind.DOG else 0, correction)
        thanks, buttons = corrections.missed(conversation.language), None
    elif choice in ranked or choice == NOT_A_DOG:
        thanks, buttons = await _label(press, ranked.get(choice, choice))
    elif one := breed_or_cross(choice):
        thanks, buttons = await _label(press, one.id)
    else:
        return
    await history.stop_correcting(press.owner_id, conversation.chat.id)
    await conversation.rewrite(thanks, buttons)


async def named(press: Press, match: Match) -> None:
    """A correction in words, such as "he's a corgi". Anything in doubt is asked about first."""
    conversation, result = press.conversation, press.result
    language, best = conversation.language, match.candidates[0]
    if press.under_overview and not match.is_ambiguous:
        choices = keyboard(*for_each_subject(language, result, Action.PICK, short_id(best)))
        await conversation.send(guidance.which_one(language), choices)
    elif press.under_overview:
        await not_right(press)
    elif match.is_ambiguous or match.near:
        await _offer(conversation, match.candidates, result, press.subject)
    else:
        await conversation.send(*await _label(press, best.id))


async def cancel(press: Press) -> None:
    await press.conversation.storage.history.stop_correcting(
        press.owner_id, press.conversation.chat.id
    )
    await _close(press.conversation)


async def take_awaited_name(conversation: Conversation, message: Message) -> bool:
    """Handles the message if it is the reply for which "Another breed" asked."""
    history, target = conversation.storage.history, messages.replied_to(message)
    if not (target and messages.is_ours(target)):
        return False
    waiting = await history.correcting(conversation.sender, conversation.chat.id)
    is_awaited = waiting and waiting.is_answered_by_reply_to(target.message_id)
    if not (waiting and is_awaited and (result := await history.result(waiting.result))):
        return False
    if match := guess_name(messages.without_our_name(message), conversation.language.code):
        sent = await _offer(conversation, match.candidates, result, waiting.subject)
    else:
        sent = await conversation.send(not_found(conversation.language), _force_reply(conversation))
    await history.start_correcting(
        conversation.sender, conversation.chat.id, waiting.asked_in(sent.message_id)
    )
    return True


async def _label(press: Press, label: str) -> tuple[Markup, InlineKeyboardMarkup]:
    """Changes the result, the counts and the collection. Returns the reply and its buttons."""
    conversation, result, subject = press.conversation, press.result, press.subject
    storage, guesses = conversation.storage, _guesses(result, subject)
    answered = guesses[0].id if guesses else f"({_kind(result, subject)})"
    said_mix = bool(guesses) and result.verdict.subjects[subject].doubt is Doubt.MIX
    agrees = label == answered or (label == MIX and said_mix)
    if guesses and subject not in result.labels:
        await storage.stats.count(press.owner_id, Event.CONFIRMED if agrees else Event.CORRECTED)
    correction = Correction(result.verdict.model, answered, label)
    await storage.history.correct(result, subject, None if agrees else correction)
    if press.owner_id == result.picture.poster:
        others = [one for n, one in enumerate(result.shown.subjects) if n != subject and one.sure]
        earlier = {answered, result.labels.get(subject, answered)}
        withdrawn = earlier - {label, *(one.breeds[0].id for one in others)}
        await storage.users.collect(result, {label} & breeds().keys(), withdrawn)
    result = await storage.history.label(result, subject, label)
    language, labelled = conversation.language, result.shown.subjects[subject].breeds[0]
    thank = corrections.confirmed if agrees else corrections.thanks
    return thank(language, labelled), under_answer(
        language, conversation.context.bot, result, subject
    )


async def _offer(
    conversation: Conversation, found: Sequence[BreedOrCross], result: SavedResult, subject: int
) -> Message:
    language = conversation.language
    picks = [
        Action.PICK.button(one.name_in(language.code), result, subject, short_id(one))
        for one in found[:SEARCH_MATCHES]
    ]
    choices = keyboard(*in_two_rows([*picks, *_cancel(language, result, subject)]))
    return await conversation.send(guidance.which_one(language), choices)


def _force_reply(conversation: Conversation) -> ForceReply:
    return ForceReply(selective=not conversation.is_private)


def _cancel(language: Language, result: SavedResult, subject: int) -> Row:
    return [Action.CANCEL.button(language.label("Cancel"), result, subject)]


async def _close(conversation: Conversation) -> None:
    if conversation.message_id:
        with suppress(BadRequest):  # gone already, or too old to delete
            await conversation.context.bot.delete_message(
                conversation.chat.id, conversation.message_id
            )


def _kind(result: SavedResult, subject: int) -> Kind:
    return result.verdict.subjects[subject].kind if result.verdict.subjects else Kind.OTHER


def _guesses(result: SavedResult, subject: int) -> tuple[Guess, ...]:
    """A person's look-alikes are not guesses at a breed, and stay out of the counts."""
    return result.verdict.subjects[subject].breeds if _kind(result, subject) is Kind.DOG else ()
