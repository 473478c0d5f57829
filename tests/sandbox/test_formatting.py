import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandbox.formatting import formatted, typed
from sandbox.protocol import ApiError


def parse(source):
    return formatted({"text": source, "parse_mode": "HTML"}, "text")


def test_nested_styles_count_utf16_units_of_the_trimmed_text():
    text = parse('\n🐶 <b>A <i>Pug</i></b> <a href="https://a.test/?x=1&amp;y">here</a> ')
    assert text.plain == "🐶 A Pug here"
    assert text.entities == [
        {"type": "bold", "offset": 3, "length": 5},
        {"type": "italic", "offset": 5, "length": 3},
        {"type": "text_link", "url": "https://a.test/?x=1&y", "offset": 9, "length": 4},
    ]


def test_only_telegrams_escapes_are_known():
    assert parse("&lt;&#39;&#x1F436;&nbsp; & >").plain == "<'🐶&nbsp; & >"


@pytest.mark.parametrize(
    ("source", "detail"),
    [
        ("é<br>", 'Unsupported start tag "br" at byte offset 2'),
        ("a <3 b", "Unclosed start tag at byte offset 2"),
        ("<b>a", 'Can\'t find end tag corresponding to start tag "b"'),
        ("a</b>", "Unexpected end tag at byte offset 1"),
        ("<b>a</i>", 'Unmatched end tag at byte offset 4, expected "</b>", found "</i>"'),
        ("<span>a</span>", 'Tag "span" must have class "tg-spoiler" at byte offset 0'),
    ],
)
def test_bad_markup(source, detail):
    with pytest.raises(ApiError) as refusal:
        parse(source)
    assert refusal.value.description == f"Bad Request: can't parse entities: {detail}"


def test_commands_and_mentions_are_marked_but_not_in_paths_addresses_or_code():
    text = typed("/top5@a_bot and/or /usr/bin me@mail.test @a_bot https://a.test/x.")
    assert text.marked("bot_command") == ["/top5@a_bot"]
    assert text.marked("mention") == ["@a_bot"]
    assert text.marked("url") == ["https://a.test/x"]
    assert parse("<code>/a</code> /b").marked("bot_command") == ["/b"]


@given(st.text().filter(str.strip))
def test_escaped_text_comes_back_as_it_was(words):
    text = parse(f"<b>{html.escape(words)}</b>")
    assert [text.plain] == text.marked("bold") == [words.strip()]
