"""Which dog or breed a typed message is about, when it names none."""

from collections.abc import Sequence
from typing import NamedTuple

from telegram import Message

from bot.handlers import messages
from bot.handlers.buttons import ShownResults, results_shown_by
from bot.handlers.conversation import Conversation
from bot.storage.records import SavedResult, Topic
from core.crosses import BreedOrCross, breed_or_cross
from core.verdict import Doubt, Kind, Subject

_MOST_BREEDS = 4


class Referent(NamedTuple):
    breeds: Sequence[BreedOrCross] = ()
    result: SavedResult | None = None
    """The answer that "wrong" would be about."""
    subject: int | None = None
    """None where that answer has several, and none is singled out."""


async def referent_of(conversation: Conversation, message: Message) -> Referent:
    """What the message replies to or else, in a private chat, what we last spoke of."""
    history, chat_id = conversation.storage.history, conversation.chat.id
    if (target := messages.replied_to(message)) and messages.is_ours(target):
        if shown := results_shown_by(target):
            return await _of_answer(conversation, shown)
        if topic := await history.topic(chat_id, target.message_id):
            return _of_topic(topic)
    if not conversation.is_private:
        return Referent()
    last = await history.last_photo(conversation.sender, chat_id, conversation.any_topic)
    answer = Referent()
    if last and last.result:
        answer = await _of_answer(conversation, ShownResults({1: last.result}))
    topic = await history.topic(chat_id, None)
    if topic and (last is None or topic.message_id > last.message_id):
        return answer._replace(breeds=_of_topic(topic).breeds)
    return answer


def _of_topic(topic: Topic) -> Referent:
    return Referent(list(filter(None, map(breed_or_cross, topic.ids))))


def _candidate_ids(subject: Subject) -> list[str]:
    """A dog in doubt may be either of its first two guesses, unless we named its cross."""
    if subject.doubt is Doubt.UNFAMILIAR:
        return []
    if subject.cross:
        return [subject.cross]
    in_doubt = subject.kind is Kind.DOG and not subject.sure
    return [guess.id for guess in subject.breeds[: 2 if in_doubt else 1]]


async def _of_answer(conversation: Conversation, shown: ShownResults) -> Referent:
    found = [await conversation.storage.history.result(each) for each in shown.ids.values()]
    results = [result for result in found if result]
    subjects = [one for result in results for one in result.shown.subjects]
    if shown.subject is not None:
        subjects = subjects[shown.subject : shown.subject + 1]
    dogs = [one for one in subjects if one.kind is Kind.DOG] or subjects
    ids = [key for one in dogs for key in _candidate_ids(one)]
    breeds = list(filter(None, map(breed_or_cross, dict.fromkeys(ids))))[:_MOST_BREEDS]
    if len(shown.ids) > 1 or not results:
        return Referent(breeds)
    return Referent(breeds, results[0], shown.subject if len(results[0].shown.subjects) > 1 else 0)
