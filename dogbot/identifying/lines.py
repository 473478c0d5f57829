"""Results as lines: of JSON for programs, or of a table for people."""

import json

from core.verdict import Doubt, Kind, Subject, Verdict
from dogbot.identifying.results import DOUBTS, Result
from dogbot.terminal import printable


def json_line(result: Result) -> str:
    answer = result.answer
    if not isinstance(answer, Verdict):
        return json.dumps({"file": result.path, "error": answer})
    subjects = [subject.model_dump() for subject in answer.subjects]
    line = {
        "file": result.path,
        "kind": answer.kind,
        "sure": answer.sure,
        "breeds": subjects[0]["breeds"] if subjects else [],
        "subjects": subjects,
    }
    optional = {"not_a_dog": answer.not_a_dog, "photos": result.photos}
    return json.dumps(line | {name: value for name, value in optional.items() if value})


def _cells(subject: Subject) -> tuple[str, str]:
    guesses = ", ".join(
        f"{guess.name} {guess.probability:.0%}"
        for rank, guess in enumerate(subject.breeds)
        if rank == 0 or guess.probability >= 0.005
    )
    if subject.kind is Kind.HUMAN:
        return "human", f"looks like: {guesses}"
    if subject.cross:
        return "dog, unsure", f"perhaps a {subject.cross}; {guesses}"
    if subject.doubt is Doubt.UNFAMILIAR:
        return "dog, unsure", DOUBTS[subject.doubt]
    return "dog" if subject.sure else "dog, unsure", guesses


def table_row(width: int, file: str, kind: str, breeds: str) -> str:
    return f"{printable(file):{width}}  {kind:11}  {printable(breeds)}".rstrip()


def table_rows(result: Result, width: int) -> str:
    if not (isinstance(result.answer, Verdict) and result.answer.subjects):
        return table_row(width, result.path, result.kind, result.note)
    return "\n".join(
        table_row(width, "" if place else result.path, *_cells(subject))
        for place, subject in enumerate(result.answer.subjects)
    )
