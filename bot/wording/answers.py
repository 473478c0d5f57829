"""What a verdict sounds like."""

from collections.abc import Callable, Sequence

from markupsafe import Markup
from telegram.constants import MessageLimit

from bot.labels import NOT_A_DOG, Label
from bot.wording.breeds import bold, family_type, mid_sentence, name, with_article
from bot.wording.language import Language, lines, paragraphs
from core.breeds import breeds
from core.crosses import crosses
from core.verdict import Doubt, Guess, Kind, NotADog, Subject, Verdict

ICONS = {Kind.DOG: "🐶", Kind.HUMAN: "🙂"}
TOP = 5
THIRD_CANDIDATE_FROM = 0.1

AlbumItem = tuple[int, Verdict | Markup]
"""A photo's place in its album, with its verdict or the reason that it has none."""


def answer(
    language: Language, verdict: Verdict, subject: int | None = None, *, own_photo: bool = True
) -> Markup:
    """About one subject or the whole photo. Only the one person in one's own photo is "you"."""
    if not verdict.subjects:
        return _no_subject(language, verdict.not_a_dog)
    if subject is not None or len(verdict.subjects) == 1:
        one = verdict.subjects[subject or 0]
        people = sum(each.kind is Kind.HUMAN for each in verdict.subjects)
        is_someone_else = one.kind is Kind.HUMAN and (people > 1 or not own_photo)
        describe = _brief if is_someone_else else _in_full
        return paragraphs(describe(language, one), position(language, verdict, subject or 0))
    listed = (
        Markup("{}. {}").format(number, _brief(language, subject))
        for number, subject in enumerate(left_to_right(verdict), 1)
    )
    return paragraphs(
        lines([language.say("Here's who I see, from left to right:"), *listed]),
        _advice(language, verdict.subjects),
    )


def left_to_right(verdict: Verdict) -> list[Subject]:
    """The order in which subjects are numbered, so that the list makes sense with no picture."""
    return sorted(verdict.subjects, key=lambda subject: subject.box[0] + subject.box[2])


def position(language: Language, verdict: Verdict, subject: int) -> Markup:
    """Which of several subjects a message is about. For a lone one it is empty."""
    if len(verdict.subjects) == 1:
        return Markup()
    return language.say(
        "This is number {number} of {count}, counting from the left.",
        number=left_to_right(verdict).index(verdict.subjects[subject]) + 1,
        count=len(verdict.subjects),
    )


def _in_full(language: Language, subject: Subject) -> Markup:
    best = subject.breeds[0]
    breed = breeds().get(best.id)
    a_breed = with_article(language, name(language, best))
    if subject.kind is Kind.HUMAN:
        # Its line on character would read as a remark about the person, so it has one of its own.
        return lines(
            [
                # Translators: {a_breed} is the bare name, with "a" or "an" in English only.
                language.say("🙂 You look like {a_breed}!", a_breed=a_breed),
                breed.lookalike_line_in(language.code) if breed else "",
            ]
        )
    if isinstance(best, Label):
        return lines(
            [_brief(language, subject), breed.character_in(language.code) if breed else ""]
        )
    if subject.sure:
        return lines(
            [
                # Translators: {a_breed} is the bare name, with "a" or "an" in English only.
                language.say(
                    "🐶 That's {a_breed}! I'm {percent} sure.",
                    a_breed=a_breed,
                    percent=language.percent(best.probability),
                ),
                breed.character_in(language.code) if breed else "",
            ]
        )
    doubt = _doubt_of(subject)
    if doubt is Doubt.UNFAMILIAR:
        why = language.say("This dog is unlike the breeds that I was taught")
        return Markup("{}. {}.").format(_brief(language, subject), why)
    if doubt in (Doubt.RELATIVES, Doubt.MIX):
        return paragraphs(_brief(language, subject) + ".", _advice(language, [subject]))
    if doubt is Doubt.POOR_PHOTO:
        opening = language.say("🐶 I can't see this dog well. My best guesses:")
    else:
        opening = language.say("🐶 A tricky one! My best guesses:")
    listed = (Markup("• {}").format(_scored(language, g)) for g in candidates(subject))
    return paragraphs(lines([opening, *listed]), _advice(language, [subject]))


def from_photos(language: Language, count: int) -> Markup:
    return language.say("<i>Photos combined: {count}</i>", count=count)


def invitation(language: Language, dog: Subject) -> Markup:
    """Asks for another photo. A poor one's answer has said already what would help."""
    if _doubt_of(dog) is Doubt.POOR_PHOTO:
        return language.say("Send the new photo as a reply, and I'll combine them.")
    return language.say(
        "📷 Reply with another photo of this dog, closer or from the side, and I'll combine them."
    )


def top_five(language: Language, subject: Subject) -> Markup:
    ranks = (
        Markup("{}. {}").format(rank, _scored(language, guess, stressed=rank == 1))
        for rank, guess in enumerate(subject.breeds[:TOP], 1)
    )
    if subject.kind is Kind.HUMAN:
        note = language.say("<i>Shares of the resemblance, just for fun.</i>")
    else:
        reason = _reason(language, subject)
        note = lines([reason and reason + ".", _advice(language, [subject], ranked=True)])
    title = f"{ICONS[subject.kind]} {top_five_title(language, subject)}"
    return paragraphs(lines([bold(title), *ranks]), note)


def top_five_title(language: Language, subject: Subject) -> str:
    if subject.kind is Kind.HUMAN:
        return language.label("Top 5 look-alikes")
    return language.label("Top 5 breeds")


def album(language: Language, items: Sequence[AlbumItem], *, ranked: bool = False) -> Markup:
    """One message for all: a line for each subject or, if `ranked`, each photo's top five."""

    def every_subject(verdict: Verdict) -> Markup:
        return Markup("\n     ").join(_brief(language, s) for s in left_to_right(verdict))

    def main_subject(verdict: Verdict) -> Markup:
        others = len(verdict.subjects) - 1
        return _brief(language, verdict.subjects[0]) + (f" (+{others})" if others else "")

    def ranks(verdict: Verdict) -> Markup:
        main = verdict.subjects[0]
        scored = (_scored(language, g, stressed=g is main.breeds[0]) for g in main.breeds[:TOP])
        icon = f"{ICONS[main.kind]} "
        if main.kind is Kind.HUMAN:
            icon += f"{top_five_title(language, main)}: "
        elif reason := _reason(language, main):
            icon += reason + ": "
        return icon + Markup(", ").join(scored)

    if ranked:
        return _album(language, items, ranks, ranked=True)
    full = _album(language, items, every_subject)
    if fits(full, MessageLimit.MAX_TEXT_LENGTH):
        return full
    return _album(language, items, main_subject)


def headline(language: Language, subjects: Sequence[Subject]) -> str:
    """A few plain words, as the title of a result in a list."""
    return " · ".join(
        f"{ICONS[subject.kind]} {subject_label(language, subject)}" for subject in subjects
    )


def subject_label(language: Language, subject: Subject) -> str:
    if cross := crosses().get(subject.cross or ""):
        return cross.name_in(language.code) + "?"
    if _doubt_of(subject) is Doubt.UNFAMILIAR:
        return language.label("Unknown breed")
    doubtful = subject.kind is Kind.DOG and not subject.sure
    return name(language, subject.breeds[0]) + ("?" if doubtful else "")


def fits(text: Markup, limit: int) -> bool:
    """Whether it is within one of Telegram's limits, which leave tags out and count in UTF-16."""
    spaces_kept = Markup(text.replace(" ", "_").replace("\n", "_"))
    return len(spaces_kept.striptags().encode("utf-16-le")) <= 2 * limit


def _album(
    language: Language,
    items: Sequence[AlbumItem],
    describe: Callable[[Verdict], Markup],
    *,
    ranked: bool = False,
) -> Markup:
    rows = []
    subjects: list[Subject] = []
    for number, item in items:
        if not isinstance(item, Verdict):
            row = item
        elif item.subjects:
            row = describe(item)
            subjects += item.subjects[:1] if ranked else item.subjects
        else:
            row = _no_subject(language, item.not_a_dog)
        rows.append(Markup("{}. {}").format(number, row))
    return paragraphs(
        lines([language.say("Here's your album, photo by photo:"), *rows]),
        _advice(language, subjects, ranked=ranked),
        language.say("Tap a number for more.") if subjects else "",
    )


def _no_subject(language: Language, shown: NotADog | None) -> Markup:
    match shown:
        case NotADog.CAT:
            return language.say("🐱 That's a cat! Lovely, but I only know dog breeds.")
        case NotADog.WOLF_OR_FOX:
            return language.say("🐺 That looks like a wolf or a fox: a wild cousin, with no breed.")
        case NotADog.TOY:
            return language.say("🧸 That looks like a toy. Very well behaved, but it has no breed.")
        case None:
            return language.say("🔍 I see neither a dog nor a person here. Try a closer photo!")


def _brief(language: Language, subject: Subject) -> Markup:
    best = subject.breeds[0]
    if subject.kind is Kind.HUMAN:
        # Translators: {a_breed} is the bare name, with "a" or "an" in English only.
        return language.say(
            "🙂 Someone who looks like {a_breed}",
            a_breed=with_article(language, name(language, best)),
        )
    if best.id == NOT_A_DOG:
        return Markup("🔍 {}").format(name(language, best))
    if _doubt_of(subject) is Doubt.UNFAMILIAR:
        # No breed is named: the nearest of a few may be far off, and a label sticks to a dog.
        return Markup("🐶 {}").format(_reason(language, subject))
    if subject.sure or len(subject.breeds) == 1:
        return Markup("🐶 {}").format(_scored(language, best))
    second, reason = subject.breeds[1], _reason(language, subject)
    if cross := crosses().get(subject.cross or ""):
        # Translators: {a_cross} is the bare name, with "a" or "an" in English only.
        return language.say(
            "🐶 Probably a mix, and perhaps {a_cross}",
            a_cross=with_article(language, cross.name_in(language.code)),
        )
    if _doubt_of(subject) is Doubt.MIX:
        # No percentages here: beside "a mix" they would read as shares of its ancestry.
        return language.say(
            "🐶 Probably a mix, with a look of {first} and {second}",
            first=bold(mid_sentence(language, name(language, best))),
            second=bold(mid_sentence(language, name(language, second))),
        )
    either = language.say(
        "{first} or {second}",
        first=_scored(language, best, opens=not reason),
        second=_scored(language, second, opens=False),
    )
    return Markup("🐶 {}: {}").format(reason, either) if reason else "🐶 " + either


def candidates(subject: Subject) -> list[Guess]:
    third = [g for g in subject.breeds[2:3] if g.probability >= THIRD_CANDIDATE_FROM]
    return [*subject.breeds[:2], *third]


def _scored(
    language: Language, guess: Guess, *, stressed: bool = True, opens: bool = True
) -> Markup:
    breed = name(language, guess) if opens else mid_sentence(language, name(language, guess))
    if isinstance(guess, Label):
        return language.say("{breed} ✓ (as I was told)", breed=bold(breed))
    return Markup("{} ({})").format(
        bold(breed) if stressed else breed, language.percent(guess.probability)
    )


def _doubt_of(subject: Subject) -> Doubt | None:
    """Why a dog is in doubt. A model folder may name too few breeds to word it, or unknown ones."""
    if subject.kind is not Kind.DOG or subject.sure:
        return None
    if subject.doubt is not Doubt.POOR_PHOTO and len(subject.breeds) < 2:
        return None
    best = breeds().get(subject.breeds[0].id)
    if subject.doubt is Doubt.RELATIVES and not (best and best.family):
        return None
    return subject.doubt


def _reason(language: Language, subject: Subject) -> Markup:
    """The doubt in a few words, or nothing."""
    match _doubt_of(subject):
        case Doubt.RELATIVES:
            return family_type(language, breeds()[subject.breeds[0].id])
        case Doubt.MIX:
            return language.say("Probably a mix")
        case Doubt.POOR_PHOTO:
            return language.say("Hard to see")
        case Doubt.UNFAMILIAR:
            return language.say("Unknown breed")
        case None:
            return Markup()


def _advice(language: Language, subjects: Sequence[Subject], *, ranked: bool = False) -> Markup:
    """What follows the guesses: how to get better ones, and how to read their percentages."""
    dogs = [subject for subject in subjects if subject.kind is Kind.DOG]
    doubts = {_doubt_of(dog) for dog in dogs if not dog.sure}
    advice = []
    if Doubt.POOR_PHOTO in doubts:
        advice.append(
            language.say("📷 Try a closer, brighter photo, with the dog facing the camera.")
        )
    if doubts - {Doubt.MIX, Doubt.UNFAMILIAR} or (ranked and dogs):
        advice.append(
            language.say("<i>The percentages show how sure I am, not a dog's ancestry.</i>")
        )
    return lines(advice)
