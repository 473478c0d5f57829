"""The chat page in a real browser, talking to the real bot."""

import base64
import os
import re
import shutil
from types import SimpleNamespace

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from sandbox.waiting import TIMEOUT_SECONDS
from tests.harness import (
    ScriptedRecognizer,
    checked_sandbox,
    dog,
    human,
    plain_photo,
    pointed_at,
    running_bot,
    running_worker,
)

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=TIMEOUT_SECONDS * 1000)

RECOGNIZER = ScriptedRecognizer()
BEAGLE, PUG, PERSON = map(RECOGNIZER.photo, [dog("beagle"), dog("pug"), human("whippet")])

HAND_OVER = """([kind, photos]) => {
    const transfer = new DataTransfer();
    for (const photo of photos) {
        const bytes = Uint8Array.from(atob(photo), (letter) => letter.charCodeAt(0));
        transfer.items.add(new File([bytes], "dog.jpg", {type: "image/jpeg"}));
    }
    document.dispatchEvent(kind === "drop"
        ? new DragEvent(kind, {dataTransfer: transfer})
        : new ClipboardEvent(kind, {clipboardData: transfer}));
}"""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    async with async_playwright() as playwright:
        arguments = ["--disable-background-networking"]
        async with await playwright.chromium.launch(
            executable_path=program, args=arguments
        ) as chromium:
            yield chromium


@pytest.fixture
def photo_source():
    return "off"


@pytest_asyncio.fixture(loop_scope="module")
async def served(settings, photo_source):
    async with checked_sandbox() as sandbox:
        settings = pointed_at(sandbox, settings, breed_photos=photo_source)
        async with running_worker(settings, RECOGNIZER), running_bot(sandbox, settings) as bot:
            yield SimpleNamespace(sandbox=sandbox, bot=bot)


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser, served):
    """Fails the test on any error in the page, and on any request beyond the sandbox."""
    sandbox = served.sandbox
    async with await browser.new_page() as tab:
        errors, urls = [], []
        tab.set_default_timeout(TIMEOUT_SECONDS * 1000)
        tab.on("pageerror", lambda error: errors.append(error))
        tab.on("console", lambda line: "Content Security" in line.text and errors.append(line))
        tab.on("request", lambda request: urls.append(request.url.removeprefix("blob:")))
        await tab.goto(sandbox.url)
        await expect(tab.get_by_role("status")).to_have_text("the bot is online")
        yield tab
    assert not errors
    assert all(url.startswith(sandbox.url) for url in urls)


async def click(page, name):
    await page.get_by_role("button", name=name).last.click()


async def type_in(page, text):
    await page.get_by_role("textbox").fill(text)
    await page.keyboard.press("Enter")


async def hand_over(page, gesture, *photos, caption=""):
    await page.evaluate(HAND_OVER, [gesture, [base64.b64encode(each).decode() for each in photos]])
    await type_in(page, caption)


async def pick(page, button, name, data):
    async with page.expect_file_chooser() as chooser:
        await click(page, button)
    await (await chooser.value).set_files({"name": name, "mimeType": "image/jpeg", "buffer": data})


async def bot_says(page, words):
    last = page.locator(".message.bot").last
    await expect(last).to_contain_text(words)
    return last


async def test_a_newcomer_picks_a_photo_and_presses_buttons(page):
    await pick(page, "Choose a photo", "dog.jpg", BEAGLE)
    await click(page, "Send")
    answer = await bot_says(page, "That's a Beagle")
    await expect(answer.locator(".preview")).to_have_attribute("href", re.compile("wikimedia"))

    await click(page, "Top 5")
    card = (await bot_says(page, "5. ")).locator(".photos img")
    await expect(card).to_have_js_property("complete", True)
    assert await card.evaluate("image => image.naturalWidth") > 0

    await click(page, "Share")
    await page.get_by_role("dialog").get_by_role("button", name="Sam").click()
    await page.locator(".result").click()
    await expect(page.locator(".message.mine")).to_contain_text(re.compile("via .*Beagle"))
    await click(page, "Try your own photo")
    await bot_says(page, "/top5")


async def test_a_pasted_photo_a_dropped_album_and_a_reply(page):
    await hand_over(page, "paste", PERSON)
    await bot_says(page, "You look like a Whippet")
    await hand_over(page, "drop", BEAGLE, PUG)
    await bot_says(page, re.compile(r"1\..*Beagle.*2\..*Pug", re.DOTALL))
    await expect(page.locator(".album img")).to_have_count(2)

    await page.get_by_role("button", name="Reply").first.click()
    await click(page, "Menu")
    await page.locator("#suggestions").get_by_text("/top5").click()
    await bot_says(page, "Top 5 look-alikes")


async def test_language_profile_photo_and_a_request_for_a_reply(page):
    await type_in(page, "/top5")
    await expect(page.locator("#replying")).to_contain_text("Which photo?")
    await page.keyboard.press("Escape")

    await page.get_by_label("Your language").select_option("de")
    await pick(page, re.compile("^Choose$"), "me.jpg", PERSON)
    await expect(page.get_by_alt_text("Your profile photo")).to_be_visible()
    await type_in(page, "/me")
    answer = await bot_says(page, "Whippet")
    await expect(answer).not_to_contain_text("You look like")


async def test_a_group_with_privacy_on_and_off(page):
    await click(page, "Dog park")
    await bot_says(page, "/breed")
    await hand_over(page, "drop", PUG, caption="/breed")
    await expect(page.locator(".message.mine")).to_contain_text("Privacy mode hid this")
    await click(page, "Reply")
    await click(page, "Menu")
    await page.locator("#suggestions").get_by_text("/breed").click()
    await bot_says(page, "That's a Pug")

    await page.get_by_role("switch", name="Privacy").click()
    await expect(page.locator(".service")).to_have_count(2)
    await hand_over(page, "drop", BEAGLE, caption="/breed")
    await bot_says(page, "That's a Beagle")


async def test_inline_search_pages_and_a_guest_answers(page):
    await click(page, "Sam")
    await click(page, "Inline mode")
    await page.keyboard.type("terrier")
    await expect(page.locator(".result")).to_have_count(20)
    await click(page, "More results")
    await expect(page.locator(".result").nth(20)).to_be_attached()

    await hand_over(page, "paste", PUG)
    await expect(page.locator(".mine .photos")).to_be_visible()
    await click(page, "Reply")
    await click(page, "Inline mode")
    await page.keyboard.press("Enter")
    await bot_says(page, "That's a Pug")


async def test_text_stays_text(page):
    markup = "<img src=x onerror=alert(1)><b>🐶"
    await pick(page, "Attach photos", f"{markup}.jpg", b"no image")
    await type_in(page, f"/help {markup}")
    await expect(page.locator(".mine .text")).to_have_text(f"/help {markup}")
    await expect(page.locator(".mine .command")).to_have_text("/help")
    await expect(page.locator(".mine .file")).to_contain_text(f"{markup}.jpg")
    await expect(page.locator(".bot .quote")).to_contain_text(markup)
    await expect(page.locator("#messages img")).to_have_count(0)


async def test_a_refused_message_is_handed_back(page):
    await hand_over(page, "drop", PUG, caption="x" * 1025)
    await expect(page.get_by_role("alert")).to_contain_text("1024 characters")
    await expect(page.get_by_role("textbox")).to_have_value("x" * 1025)
    await expect(page.locator("#thumbnails button")).to_have_count(1)


async def test_an_upright_photo_is_shown_whole_and_opens(page):
    await hand_over(page, "drop", plain_photo(size=(900, 2000)))
    await expect(page.locator(".mine .photos img")).to_have_css("object-fit", "contain")
    await page.locator(".mine .photos img").click()
    enlarged = page.get_by_role("dialog").get_by_role("img")
    await expect(enlarged).to_have_js_property("naturalHeight", 1280)
    await expect(enlarged).to_be_in_viewport(ratio=0.99)
    await page.keyboard.press("Escape")
    await expect(enlarged).to_be_hidden()


async def test_it_follows_a_long_chat_and_quotes_lead_back(page, served):
    you = next(user for user in served.sandbox.users.values() if user.name == "You")
    for number in range(210):
        you.send(f"/{number}@other_bot")
    photo = you.send(BEAGLE)
    for _ in range(30):
        you.send("/filler@other_bot")
    quote = (await bot_says(page, "That's a Beagle")).locator(".quote")
    await expect(quote.locator("img")).to_have_js_property("naturalWidth", 90)
    await expect(page.locator(".mine .photos")).not_to_be_in_viewport()
    await quote.click()
    await expect(page.locator(".mine .photos")).to_be_in_viewport()
    you.send("/top5", reply_to=photo)
    await expect(await bot_says(page, "5. ")).to_be_in_viewport()


@pytest.mark.parametrize("as_file", [False, True])
async def test_a_200_megapixel_heic_is_sent(page, shared, as_file):
    await pick(page, "Attach photos", "big.heic", (shared / "formats" / "200MP.heic").read_bytes())
    await page.get_by_label("Send as file").set_checked(as_file)
    await click(page, "Send")
    await bot_says(page, "neither a dog")


async def test_a_file_that_fails_blocks_no_later_send(page, monkeypatch):
    monkeypatch.setattr("sandbox.media.compressed_photo", None)
    await hand_over(page, "drop", PUG)
    await expect(page.get_by_role("alert")).to_be_visible()
    await type_in(page, "/help")
    await bot_says(page, "/top5")


async def test_the_settings_panel_follows_both_switches(page):
    await click(page, "Dog park")
    await bot_says(page, "Hello")
    await type_in(page, "/settings")
    await click(page, "answers on")
    await bot_says(page, "hides this group's photos")
    for count, (switch, hidden) in enumerate(
        [("admin", False), ("admin", True), ("Privacy", False)], 2
    ):
        async with page.expect_response("**/settings"):
            await page.get_by_role("switch", name=switch).click()
        await type_in(page, "/settings@sandbox_dog_bot")
        panels = page.locator(".message.bot", has_text="are on")
        await expect(panels).to_have_count(count)
        assert ("hides" in await panels.last.inner_text()) == hidden


async def test_the_browser_brings_its_settings_to_the_next_run(page, served):
    async with page.expect_response("**/settings"):
        await page.get_by_label("Your language").select_option("uk")
    for user in served.sandbox.users.values():
        user.language = "en"
    await page.reload()
    await expect(page.get_by_label("Your language")).to_have_value("uk")


async def test_the_header_says_when_the_bot_is_down(page, served):
    served.bot.cancel()
    await expect(page.get_by_role("status")).to_have_text("the bot is offline")


async def test_each_chat_keeps_its_draft(page):
    text, tray = page.get_by_role("textbox"), page.locator("#thumbnails button")
    await pick(page, "Attach photos", "dog.jpg", PUG)
    await text.fill("my dog")
    await click(page, "Dog park")
    await expect(text).to_have_value("")
    await expect(tray).to_have_count(0)
    await text.fill("poodle")
    await click(page, "Inline mode")
    await expect(text).to_have_value("@sandbox_dog_bot poodle")
    await click(page, "Private chat")
    await expect(text).to_have_value("my dog")
    await expect(tray).to_have_count(1)


async def test_arrow_keys_pick_a_command(page):
    await expect(page.get_by_role("button", name="Menu")).to_be_visible()
    await page.get_by_role("textbox").fill("/")
    for key in "ArrowUp", "ArrowDown", "ArrowDown", "Enter":
        await page.keyboard.press(key)
    await expect(page.locator(".mine .text")).to_have_text("/top5")


async def test_a_double_click_presses_once(page, served):
    await hand_over(page, "drop", BEAGLE)
    await page.get_by_role("button", name="Not right").dblclick(delay=300)
    await type_in(page, "/privacy")
    await bot_says(page, "What I keep")
    assert served.sandbox.counts["answerCallbackQuery"] == 1


async def test_sam_has_a_photo_to_reply_to(page):
    await click(page, "Sam")
    await expect(page.locator(".theirs")).to_contain_text("Send as Sam")
    await pick(page, "Attach photos", "sam.jpg", PERSON)
    await page.get_by_label("Send as Sam").check()
    await click(page, "Send")
    await expect(page.locator(".theirs .photos")).to_be_visible()
    await click(page, "Reply")
    await click(page, "Inline mode")
    await page.keyboard.press("Enter")
    await bot_says(page, "Someone who looks like a Whippet")


@pytest.mark.parametrize(("width", "height"), [(320, 568), (390, 400), (844, 340)])
async def test_on_a_phone_the_side_bar_folds_and_the_composer_is_in_sight(page, width, height):
    await page.set_viewport_size({"width": width, "height": height})
    for chat in "Dog park", "Private chat":
        await expect(page.get_by_role("navigation")).to_be_hidden()
        await click(page, "Chats and account")
        await click(page, chat)
        await pick(page, "Attach photos", "dog.jpg", PUG)
        for part in "header", "#composer":
            await expect(page.locator(part)).to_be_in_viewport(ratio=1)


class TestWithBreedPhotos:
    @pytest.fixture
    def photo_source(self, tmp_path):
        (tmp_path / "beagle.jpg").write_bytes(BEAGLE)
        return str(tmp_path)

    async def test_a_quiz_is_played(self, page):
        await type_in(page, "/quiz")
        await click(page, "○ Beagle")
        await bot_says(page, "✅ Beagle")
        await click(page, "Scores")
        await bot_says(page, "You 1/1")
