import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.intents import Intent, understand
from core.breeds import LANGUAGES

# Each line is an intent, or "-" for none, and then phrasings that have it.
PHRASINGS = {
    "en": """
        size: will she get much bigger? | what's the adult weight | how tall are great danes
        life_span: whats their lifespan | how many years do beagles live? | do they live long
        shedding: is it hypoallergenic | does he shed a lot | will there be fur everywhere?
        energy: how much exercise does he need | are they hyper? | is this a couch potato
        grooming: how often should I brush her | does it need a groomer
        origin: where's this breed from? | where do akitas come from
        character: what's their personality like | are they friendly
        compare: poodle or maltese? | difference between malamute and husky | pug v beagle
        similar: any similar breeds? | show me dogs like this
        about: info on dobermans please | what about shibas | tell me more
        wrong: nope | that's not right | you got it wrong lol | she isn't a beagle
        claim: she's actually a cavapoo | Its a staffy | my dog is a whippet
        right: yes! | you're right | spot on, thanks
        thanks: thank u | thx!! | 👍 | good bot
        top_five: top5 | what else could he be? | are you sure?
        help: how does this work | what can you do?
        beyond_the_catalogue: what should I feed him | how much do they cost | do huskies bark a lot
        -: see you at six | asdf | my name is Max
    """,
    "es": """
        size: ¿cuánto va a pesar? | ¿qué tan grande se pone?
        life_span: cuántos años viven los carlinos | ¿cuánto vive?
        shedding: ¿sueltan mucho pelo? | se le cae el pelo?
        compare: labrador o golden | diferencias entre husky y malamute
        about: háblame del pastor alemán | información sobre el beagle
        wrong: te equivocas | no es un beagle
        claim: es una caniche | mi perro es mestizo
        thanks: muchas gracias | mil gracias!
        beyond_the_catalogue: ¿es bueno con niños?
    """,
    "de": """
        size: Wie groß wird er? | wie viel wiegt ein Dackel
        life_span: Wie alt werden Möpse? | wie lange lebt so ein Hund
        shedding: Haart der stark? | verliert sie viel Fell?
        compare: Pudel oder Malteser | Unterschied zwischen Husky und Malamute
        about: erzähl mir was über Huskys | Infos zum Beagle
        wrong: das stimmt nicht | das ist kein Beagle
        claim: Er ist ein Mischling | sie ist eigentlich ein Pudel
        thanks: Dankeschön | vielen Dank!
        beyond_the_catalogue: Ist er kinderlieb?
    """,
    "uk": """
        size: якого розміру він виросте? | скільки важить такса
        life_span: скільки живуть мопси | як довго вони живуть?
        shedding: вони сильно линяють? | чи багато від нього шерсті?
        compare: лабрадор чи бігль | чим відрізняється хаскі від маламута
        about: розкажи про хаскі | що таке шпіц
        wrong: ти помилився | це не бігль
        claim: це коргі | у мене дворняжка
        thanks: дуже дякую | дякс
        beyond_the_catalogue: чим його годувати?
    """,
    "ru": """
        size: каким он вырастет? | сколько весит такса
        life_span: сколько живут мопсы | долго они живут?
        shedding: а он сильно линяет? | много от него шерсти?
        compare: лабрадор или бигль | чем отличается хаски от маламута
        about: расскажи про немецкую овчарку | что такое шпиц
        wrong: ты ошибся | это не бигль
        claim: он у нас корги | вообще-то это дворняжка
        thanks: спасибо большое | спасибки
        beyond_the_catalogue: чем его кормить?
    """,
}
CASES = [
    (code, text, intent.strip())
    for code, table in PHRASINGS.items()
    for intent, _, texts in (line.partition(": ") for line in table.strip().splitlines())
    for text in texts.split(" | ")
]


@pytest.mark.parametrize(("code", "text", "intent"), CASES)
def test_what_people_type(code, text, intent):
    assert understand(text, code).intent == (None if intent == "-" else Intent(intent))


def test_a_denied_breed_is_not_named():
    [name] = understand("no, that's not a beagle, it's a harrier", "en").names
    assert [one.id for one in name.candidates] == ["harrier"]


def test_another_language_than_the_apps_is_understood():
    assert understand("сколько живут мопсы", "en").intent is Intent.LIFE_SPAN


@given(st.text(max_size=400), st.sampled_from(LANGUAGES))
def test_any_text_can_be_read(text, code):
    assert all(name.candidates for name in understand(text, code).names)
