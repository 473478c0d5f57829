"""Not right?: the sender picks or searches the right breed, and we count it."""

from contextlib import suppress

from telegram import ForceReply, Update
from telegram.error import BadRequest

from bot.context import Context
from bot.handlers import breeds as lookup
from bot.handlers import messages
from bot.handlers.buttons import Action, Row, for_each_subject, in_rows, keyboard
from bot.handlers.callbacks import Press
from bot.handlers.conversation import Conversation
from bot.storage.records import Correcting, Correction, SavedResult
from bot.wording import corrections, guidance
from bot.wording.breeds import name, not_found
from bot.wording.language import Language
from core.breed_search import search_breeds
from core.breeds import breeds
from core.verdict import Guess, Kind

SEARCH_MATCHES = 5
# In brackets, which no breed's id has.
MIX, NOT_A_DOG, MISSED = "(mix)", "(not a dog)", "(missed dog)"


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
    # A guess goes by its rank, because a model folder's ids may not fit a button's 64 bytes.
    picks = [
        [Action.PICK.button(name(language, guess), result, subject, str(rank))]
        for rank, guess in enumerate(_guesses(result, subject))
        if rank > 0
    ]
    others = [
        Action.PICK.button(label, result, subject, choice)
        for choice, label in _other_answers(language, result, subject).items()
    ]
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
    conversation, result, subject = press.conversation, press.result, press.subject
    guesses = _guesses(result, subject)
    labels = _other_answers(conversation.language, result, subject)
    options = {choice: (choice, label) for choice, label in labels.items()}
    options |= {str(rank): (g.id, name(conversation.language, g)) for rank, g in enumerate(guesses)}
    if breed := breeds().get(press.choice or ""):
        options[breed.id] = breed.id, breed.name_in(conversation.language.code)
    history, model = conversation.storage.history, result.verdict.model
    answered = guesses[0].id if guesses else f"({_kind(result, subject)})"
    if press.choice == MISSED:
        # Beside other dogs it is a correction of the photo, and leaves theirs as they are.
        kind = result.verdict.kind
        correction = Correction(model, f"({kind})", MISSED)
        await history.correct(result, None if kind is Kind.DOG else 0, correction)
        thanks = corrections.missed(conversation.language)
    elif press.choice in options:
        corrected, label = options[press.choice]
        if corrected == answered:
            await history.correct(result, subject, None)
            thanks = corrections.withdrawn(conversation.language, label)
        else:
            await history.correct(result, subject, Correction(model, answered, corrected))
            thanks = corrections.thanks(conversation.language, label)
    else:
        return
    await history.stop_correcting(press.owner_id, conversation.chat.id)
    await conversation.rewrite(thanks)


async def cancel(press: Press) -> None:
    await press.conversation.storage.history.stop_correcting(
        press.owner_id, press.conversation.chat.id
    )
    await _close(press.conversation)


async def on_text(update: Update, context: Context) -> None:
    """Words meant for us: a reply that names the right breed or, in private, any breed's name."""
    conversation, message = await Conversation.of(update, context), messages.message_of(update)
    history, target = conversation.storage.history, messages.replied_to(message)
    if target and messages.is_ours(target):
        waiting = await history.correcting(conversation.sender, conversation.chat.id)
        is_awaited = waiting and waiting.is_answered_by_reply_to(target.message_id)
        if waiting and is_awaited and (result := await history.result(waiting.result)):
            await _offer_matches(conversation, message.text or "", result, waiting)
            return
    if conversation.is_private:
        await lookup.guess_at(conversation, message.text or "")


async def _offer_matches(
    conversation: Conversation, text: str, result: SavedResult, waiting: Correcting
) -> None:
    language, subject = conversation.language, waiting.subject
    picks = [
        Action.PICK.button(breed.name_in(language.code), result, subject, breed.id)
        for breed in search_breeds(text, language.code)[:SEARCH_MATCHES]
    ]
    if picks:
        choices = keyboard(*in_rows(picks, 1), _cancel(language, result, subject))
        sent = await conversation.send(guidance.which_one(language), choices)
    else:
        sent = await conversation.send(not_found(language), _force_reply(conversation))
    await conversation.storage.history.start_correcting(
        conversation.sender, conversation.chat.id, waiting.asked_in(sent.message_id)
    )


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


def _other_answers(language: Language, result: SavedResult, subject: int) -> dict[str, str]:
    answers = {MIX: language.label("A mixed breed")}
    if _kind(result, subject) is Kind.DOG:
        answers[NOT_A_DOG] = language.label("Not a dog")
    return answers
