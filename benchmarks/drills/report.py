"""What a drill found, and how it counts the bot's replies."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from benchmarks.deployment import Deployment, replies
from bot.context import Failure, Notice
from bot.wording import notices
from bot.wording.language import get_language
from sandbox import Message

_ENGLISH = get_language("en")
GAVE_UP = notices.no_verdict(_ENGLISH, Failure.GAVE_UP).unescape()
_APOLOGIES = {
    notices.notice(_ENGLISH, Notice.APOLOGY, 0).unescape(),
    *(notices.no_verdict(_ENGLISH, failure).unescape() for failure in Failure),
}


class CannotRunError(Exception):
    """This machine lacks something that the drill needs."""


@dataclass
class Report:
    """A drill's figures, and the promises that it found broken."""

    quick: bool
    figures: dict[str, object] = field(default_factory=dict)
    broken: list[str] = field(default_factory=list)

    def expect(self, name: str, value: object, holds: bool) -> None:
        self.figures[name] = value
        if not holds:
            self.broken.append(f"{name}: {value}")

    def count(self, name: str, value: int, expected: int) -> None:
        self.expect(name, value, value == expected)

    def says(self, name: str, text: str, words: str) -> None:
        """Expects a line of `text` to have these words."""
        line = next((line for line in text.splitlines() if words in line), None)
        self.expect(name, (line or text[-200:]).strip(), line is not None)

    def at_most(self, name: str, value: float, limit: float) -> None:
        """Only for timing and memory, which a quick drill on a busy machine cannot judge."""
        self.expect(name, round(value, 2), self.quick or value <= limit)


def repeats(sent: Sequence[Message]) -> int:
    return sum(len(replies(message)[1:]) for message in sent)


def apologies(sent: Sequence[Message]) -> int:
    return sum(reply.text in _APOLOGIES for message in sent for reply in replies(message))


def refused_for_speed(deployment: Deployment) -> int:
    calls = deployment.telegram.calls()
    return sum(bool(call.error and call.error.status == 429) for call in calls)
