"""The fetcher, against a stand-in for Commons on loopback."""

import time
from types import SimpleNamespace

import pytest
from aiohttp import ClientResponseError, web
from aiohttp.test_utils import TestServer

from benchmarks.deployment import until
from bot.breed_photos import BreedPhotos, commons
from core.breeds import breeds
from core.errors import SetupError
from tests.harness import dog, plain_photo, pointed_at, running_bot, running_worker

PUG, BEAGLE = breeds()["pug"], breeds()["beagle"]


@pytest.fixture
async def site(monkeypatch):
    monkeypatch.setattr(commons, "PAUSE_SECONDS", 0.01)
    site = SimpleNamespace(requests=[], refusals=[], image=plain_photo(encoding="PNG"))

    async def handle(request):
        site.requests.append((request, time.monotonic()))
        if site.refusals:
            return site.refusals.pop(0)
        if request.path == "/any/odd path":
            return web.Response(body=site.image)
        page = {"imageinfo": [site.info]} if site.info else {"missing": True}
        return web.json_response({"query": {"pages": [page]}})

    app = web.Application()
    app.router.add_get("/{path:.*}", handle)
    async with TestServer(app) as server:
        site.api = str(server.make_url("/w/api.php"))
        site.info = {
            "thumburl": str(server.make_url("/any/odd%20path")),
            "extmetadata": {
                "Artist": {"value": '<a href="/wiki/User:A">Ann &amp;\nBob</a>'},
                "LicenseShortName": {"value": "CC BY-SA 4.0"},
            },
        }
        yield site


def fetch(site, folder, *wanted):
    return commons.Fetcher(site.api, folder, "https://t.me/a_bot").fetch_missing(wanted)


async def test_a_photo_is_fetched_once_from_the_address_that_the_api_gives(site, tmp_path):
    for _ in range(2):
        await fetch(site, tmp_path, PUG)
    (asked, _), (download, _) = site.requests
    assert (asked.query["titles"], asked.query["iiurlwidth"]) == (f"File:{PUG.commons_file}", "500")
    assert download.headers["User-Agent"].startswith("dogbot/")
    assert "(https://t.me/a_bot;" in asked.headers["User-Agent"]
    photo = BreedPhotos(tmp_path).read("pug")
    assert photo.credit == ["Ann & Bob", "CC BY-SA 4.0 · Wikimedia Commons"]
    assert photo.image.size == (400, 300)


async def test_a_429_is_waited_out(site, tmp_path):
    site.refusals.append(web.Response(status=429, headers={"Retry-After": "1"}))
    await fetch(site, tmp_path, PUG)
    assert site.requests[1][1] - site.requests[0][1] >= 1
    assert BreedPhotos(tmp_path).has("pug")


async def test_a_file_that_is_always_refused_holds_up_no_other(site, tmp_path):
    site.refusals += [web.Response(status=429, headers={"Retry-After": "0"}) for _ in range(3)]
    await fetch(site, tmp_path, PUG, BEAGLE)
    assert [BreedPhotos(tmp_path).has(name) for name in ("pug", "beagle")] == [False, True]


async def test_a_refusal_ends_the_round(site, tmp_path):
    site.refusals.append(web.Response(status=403))
    with pytest.raises(ClientResponseError):
        await fetch(site, tmp_path, PUG, BEAGLE)
    assert len(site.requests) == 1


@pytest.mark.parametrize(
    "fault", ["missing", "no author", "no glyphs", "other host", "no image", "huge"]
)
async def test_an_unusable_file_is_passed_over(site, tmp_path, fault):
    match fault:
        case "missing":
            site.info = None
        case "no author":
            del site.info["extmetadata"]["Artist"]
        case "no glyphs":
            site.info["extmetadata"]["Artist"]["value"] = "山田"
        case "other host":  # still the stand-in, under another name
            site.info["thumburl"] = site.info["thumburl"].replace("127.0.0.1", "localhost")
        case "no image":
            site.image = b"<html>"
        case "huge":
            site.image += bytes(3 * 2**20)
    await fetch(site, tmp_path / "cache", PUG, BEAGLE)
    assert list((tmp_path / "cache").iterdir()) == []
    assert sum("titles" in request.query for request, _ in site.requests) == 2


async def test_the_bot_fills_its_cache_and_no_answer_waits_for_that(
    site, sandbox, settings, recognizer, tmp_path
):
    site.refusals += [web.Response(status=429, headers={"Retry-After": "600"})]
    settings = pointed_at(sandbox, settings, breed_photos=site.api, cache_dir=tmp_path)
    async with running_worker(settings, recognizer), running_bot(sandbox, settings):
        await until(lambda: site.requests)
        answer = await sandbox.user().send(recognizer.photo(dog("pug", 0.4, sure=False))).answer()
        assert (answer.photo, answer.preview_url) == (None, PUG.photo_page)
    assert len(site.requests) == 1
    async with running_bot(sandbox, settings):
        await until(lambda: BreedPhotos.of(settings).has("labrador-retriever"))


def test_a_folder_must_exist_and_gives_only_the_catalogues_names(settings, tmp_path):
    with pytest.raises(SetupError, match="DOGBOT_BREED_PHOTOS"):
        BreedPhotos.of(settings.model_copy(update={"breed_photos": str(tmp_path / "none")}))
    (tmp_path / "other.jpg").write_bytes(plain_photo())
    (tmp_path / "pug.jpg").write_bytes(b"damaged")
    assert [BreedPhotos(tmp_path).read(name) for name in ("other", "pug", "beagle")] == [None] * 3


def test_tests_never_use_commons(settings):
    assert settings.child_environment()["DOGBOT_BREED_PHOTOS"] == "off"
