"""Checks traffic against the machine-readable Bot API of PaulSonOfLars/telegram-bot-api-spec."""

import re
from collections.abc import Iterator

from sandbox.protocol import Json, Upload

_PLAIN: dict[str, tuple[type, ...]] = {
    "String": (str,),
    "Integer": (int,),
    "Float": (int, float),
    "Boolean": (bool,),
    "InputFile": (Upload,),
}
# The spec gives these in prose alone.
_LENGTH = re.compile(r"(\d+)-(\d+) (characters|bytes)(?! after entit)", re.IGNORECASE)
_CONSTANT = re.compile(r'(?:must be|always) "?([a-z0-9_]+)"?$')


class Spec:
    """Each check returns what is wrong, one line for each fault."""

    def __init__(self, document: Json) -> None:
        self._methods: Json = document["methods"]
        self._types: Json = document["types"]

    def check_call(self, method: str, params: Json) -> list[str]:
        if method not in self._methods:
            return [f"{method} is not a Bot API method"]
        return list(self._check_fields(params, self._methods[method], method))

    def check_result(self, method: str, result: object) -> list[str]:
        return self._check_any(result, self._methods[method]["returns"], f"result of {method}")

    def _check_any(self, value: object, names: list[str], path: str) -> list[str]:
        """The faults of a value against several types: none, or those of the closest type."""
        closest: list[str] = []
        for name in names:
            faults = list(self._check(value, name, path))
            if not faults:
                return []
            closest = min(closest or faults, faults, key=len)
        return closest

    def _check(self, value: object, name: str, path: str) -> Iterator[str]:
        if name.startswith("Array of ") and isinstance(value, list):
            for index, item in enumerate(value):
                yield from self._check(item, name.removeprefix("Array of "), f"{path}[{index}]")
        elif subtypes := self._types.get(name, {}).get("subtypes"):
            yield from self._check_any(value, subtypes, path)
        elif name not in _PLAIN and name in self._types and isinstance(value, dict):
            yield from self._check_fields(value, self._types[name], path)
        elif type(value) not in _PLAIN.get(name, ()):
            yield f"{path} must be {name}, not {type(value).__name__}"

    def _check_fields(self, value: Json, owner: Json, path: str) -> Iterator[str]:
        fields = {field["name"]: field for field in owner.get("fields", [])}
        for name, field in fields.items():
            if field["required"] and name not in value:
                yield f"{path}.{name} is missing"
        for name, item in value.items():
            if name not in fields:
                yield f"{path}.{name} is not a field of {owner['name']}"
                continue
            yield from self._check_any(item, fields[name]["types"], f"{path}.{name}")
            if isinstance(item, str):
                yield from _check_text(item, fields[name]["description"], f"{path}.{name}")


def _check_text(text: str, description: str, path: str) -> Iterator[str]:
    if (constant := _CONSTANT.search(description)) and text != constant[1]:
        yield f"{path} must be {constant[1]!r}"
    if limit := _LENGTH.search(description):
        length = len(text) if limit[3] == "characters" else len(text.encode())
        if not int(limit[1]) <= length <= int(limit[2]):
            yield f"{path} must be {limit[0]}, not {length}"
