"""Not right?: the sender picks or searches the right breed, and we count it."""

from contextlib import suppress

from telegram import ForceReply, InlineKeyboardMarkup, Update
from telegram.error import BadRequest

from bot.context import Context
from bot.handlers import breeds as lookup
from bot.handlers import messages
from bot.handlers.buttons import Action, Row, in_rows, keyboard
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
MIX, NOT_A_DOG = "(mix)", "(not a dog)"


async def not_right(press: Press) -> None:
    language, result, subject = press.conversation.language, press.result, press.subject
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
    await press.conversation.send(corrections.pick(language), keyboard(*picks, others, last_row))


async def search(press: Press) -> None:
    conversation = press.conversation
    waiting = Correcting(result=press.result.id, subject=press.subject)
    await conversation.storage.history.start_correcting(
        press.owner_id, conversation.chat.id, waiting
    )
    await _close(conversation)
    may_be_named = (
        not conversation.is_private and press.owner_id == conversation.sender
    )  # not an anonymous admin
    question = corrections.type_the_name(
        conversation.language, conversation.sender if may_be_named else None
    )
    await conversation.send(
        question, ForceReply(selective=not conversation.is_private), reply_to=press.photo_id
    )


async def pick(press: Press) -> None:
    conversation, result, subject = press.conversation, press.result, press.subject
    guesses = _guesses(result, subject)
    labels = _other_answers(conversation.language, result, subject)
    options = {choice: (choice, label) for choice, label in labels.items()}
    options |= {str(rank): (g.id, name(conversation.language, g)) for rank, g in enumerate(guesses)}
    if breed := breeds().get(press.choice or ""):
        options[breed.id] = breed.id, breed.name_in(conversation.language.code)
    if press.choice not in options:
        return
    corrected, label = options[press.choice]
    answered = guesses[0].id if guesses else f"({_kind(result, subject)})"
    if corrected != answered:
        correction = Correction(result.verdict.model, answered, corrected)
        await conversation.storage.history.correct(result, subject, correction)
    await conversation.storage.history.stop_correcting(press.owner_id, conversation.chat.id)
    await conversation.rewrite(corrections.thanks(conversation.language, label))


async def cancel(press: Press) -> None:
    await press.conversation.storage.history.stop_correcting(
        press.owner_id, press.conversation.chat.id
    )
    await _close(press.conversation)


async def on_text(update: Update, context: Context) -> None:
    """Words meant for us: the name that a correction waits for or, in private, any breed's."""
    conversation, text = (
        await Conversation.of(update, context),
        messages.message_of(update).text or "",
    )
    history = conversation.storage.history
    waiting = await history.correcting(conversation.sender, conversation.chat.id)
    if waiting and (result := await history.result(waiting.result)):
        found = _matches(conversation.language, text, result, waiting.subject)
        question = guidance.which_breed if len(found.inline_keyboard) > 1 else not_found
        await conversation.send(question(conversation.language), found)
    elif conversation.is_private:
        await lookup.guess_at(conversation, text)


def _matches(
    language: Language, text: str, result: SavedResult, subject: int
) -> InlineKeyboardMarkup:
    picks = [
        Action.PICK.button(breed.name_in(language.code), result, subject, breed.id)
        for breed in search_breeds(text, language.code)[:SEARCH_MATCHES]
    ]
    return keyboard(*in_rows(picks, 1), _cancel(language, result, subject))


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
