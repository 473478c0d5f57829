"""Each drill in its quick size. They mostly wait, so all run at once."""

import asyncio

import pytest

from benchmarks.drills.catalogue import DRILLS, perform


@pytest.fixture(scope="module")
def reports(request):
    chosen = [
        item.callspec.params["name"]
        for item in request.session.items
        if item.module is request.module
    ]

    async def perform_all():
        drills = (perform(name, quick=True) for name in chosen)
        return await asyncio.gather(*drills, return_exceptions=True)

    return dict(zip(chosen, asyncio.run(perform_all()), strict=True))


@pytest.mark.parametrize("name", DRILLS)
def test_the_promises_hold(reports, name):
    if isinstance(reports[name], BaseException):
        raise reports[name]
    assert reports[name].figures
    assert reports[name].broken == []
