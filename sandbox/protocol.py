"""The shapes of the Bot API's requests and refusals."""

from dataclasses import dataclass
from typing import Any, NoReturn

Json = dict[str, Any]

_PREFIXES = {400: "Bad Request: ", 403: "Forbidden: ", 409: "Conflict: "}


class ApiError(Exception):
    """A refusal, worded as Telegram words it."""

    def __init__(self, status: int, reason: str, **parameters: int) -> None:
        self.status = status
        self.description = _PREFIXES.get(status, "") + reason
        self.parameters = parameters
        super().__init__(self.description)

    @classmethod
    def flood(cls, seconds: int) -> ApiError:
        return cls(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)

    def body(self) -> Json:
        return present(
            ok=False,
            error_code=self.status,
            description=self.description,
            parameters=self.parameters or None,
        )


class Params(dict[str, Any]):
    """A call's parameters, or an object within them. Reading a missing one refuses the call."""

    def __missing__(self, name: str) -> NoReturn:
        raise ApiError(400, f'parameter "{name}" is required')


@dataclass(frozen=True, slots=True)
class Upload:
    data: bytes


def present(**fields: object) -> Json:
    """The fields that are set. Telegram leaves out the others, and never sends null."""
    return {name: value for name, value in fields.items() if value is not None}
