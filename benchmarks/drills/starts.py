"""Starts that meet a damaged cache or a failed download, and a token that is revoked later."""

import asyncio
import os
import shutil

from benchmarks.deployment import Deployment, free_port
from benchmarks.drills.report import Report
from sandbox import Fault


async def damaged_cache(deployment: Deployment, report: Report) -> None:
    """A worker starts on compiled graphs with zeros in them, and must answer as before."""
    deployment.start_redis()
    await deployment.bot()
    user, cache = deployment.telegram.user(), deployment.folder / "cache"

    async def verdict() -> bytes:
        photo = deployment.photo()
        await user.send(photo).answer(600)
        [key] = await deployment.volatile.keys("*:result:*")
        verdicts = await deployment.volatile.hvals(key)
        await deployment.volatile.delete(key)
        return repr(verdicts).encode()

    worker = await deployment.start("dogbot worker", model="densenet")
    before = await verdict()
    worker.kill()
    for folder in (deployment.settings.cache_dir / "compiled").glob("densenet-*"):
        shutil.copytree(folder, cache / "compiled" / folder.name)
    for path in list(cache.rglob("*.blob")):
        with path.open("r+b") as file:
            file.seek(path.stat().st_size // 2)
            file.write(bytes(2**16))
    worker = await deployment.start("dogbot worker", model="densenet", cache_dir=cache)
    report.says("The log", worker.messages, "is damaged, and will be made again")
    same = await verdict() == before
    report.expect("The same verdict as before", same, same)


async def failed_download(deployment: Deployment, report: Report) -> None:
    """Hugging Face does not answer at the first start. systemd retries every status but 78."""
    hub = f"HF_ENDPOINT=http://127.0.0.1:{free_port()}", f"HF_HUB_CACHE={deployment.folder}/hub"
    run = deployment.launch("dogbot run", ["env", *hub], model="densenet", backbones_dir=None)
    await run.ended()
    report.says("Its last line", run.output.splitlines()[-1], "Could not download")
    report.count("Exit status", run.child.process.returncode, os.EX_TEMPFAIL)


async def revoked_token(deployment: Deployment, report: Report) -> None:
    """The token is revoked while the bot waits for a webhook that will never be called again."""
    deployment.start_redis()
    port = free_port()
    bot = await deployment.bot(webhook_url=f"http://127.0.0.1:{port}/hook", webhook_port=port)
    deployment.telegram.inject(Fault("", status=401, times=None))
    revoked = asyncio.get_running_loop().time()
    await bot.ended()
    report.at_most("Seconds until it stopped", asyncio.get_running_loop().time() - revoked, 35)
    report.says("Its last line", bot.output.splitlines()[-1], "Telegram rejects DOGBOT_TOKEN")
    report.count("Exit status", bot.child.process.returncode, os.EX_CONFIG)
