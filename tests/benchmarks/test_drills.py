"""Each drill in its quick size. They mostly wait, so several run at once."""

import asyncio

import pytest

from benchmarks.deployment import deployed
from benchmarks.drills.catalogue import DRILLS, perform
from benchmarks.drills.report import CannotRunError, Report


@pytest.fixture(scope="module")
def reports(request):
    chosen = [
        item.callspec.params["name"]
        for item in request.session.items
        if item.module is request.module and "reports" in item.fixturenames
    ]

    async def perform_all():
        places = asyncio.Semaphore(6)

        async def perform_one(name):
            async with places:
                return await perform(name, quick=True)

        return await asyncio.gather(*map(perform_one, chosen), return_exceptions=True)

    return dict(zip(chosen, asyncio.run(perform_all()), strict=True))


@pytest.mark.parametrize("name", DRILLS)
def test_the_promises_hold(reports, name):
    if isinstance(reports[name], CannotRunError):
        pytest.skip(str(reports[name]))
    if isinstance(reports[name], BaseException):
        raise reports[name]
    assert reports[name].figures
    assert reports[name].broken == []


async def test_the_check_of_the_send_limits_fails_without_pacing():
    report = Report(quick=True)
    async with deployed() as deployment:
        deployment.settings = deployment.settings.model_copy(update={"pacing": False})
        await DRILLS["polling-replicas"](deployment, report)
    assert any(line.startswith("Sends over Telegram's limits") for line in report.broken)
