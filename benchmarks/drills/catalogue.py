"""Every drill, by its name."""

from benchmarks.drills import faults, kills, load, replicas
from benchmarks.drills.rig import Report, rigged

DRILLS = {
    drill.__name__.replace("_", "-"): drill
    for drill in (
        kills.kills,
        faults.weather,
        faults.killing_photo,
        faults.hanging_photo,
        faults.no_worker,
        load.flood,
        load.backlog,
        load.soak,
        load.large_files,
        replicas.webhook_replicas,
        replicas.polling_replicas,
    )
}


async def perform(name: str, *, quick: bool) -> Report:
    report = Report(quick)
    async with rigged() as rig:
        await DRILLS[name](rig, report)
        output = "\n".join(part.output for part in rig.parts).splitlines()
    crashes = [line for line in output if '"traceback"' in line or '"CRITICAL"' in line]
    report.broken += crashes[:3]
    return report
