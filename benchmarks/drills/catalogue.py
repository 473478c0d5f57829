"""Every drill, by its name."""

from benchmarks.deployment import Report, deployed
from benchmarks.drills import faults, kills, load, replicas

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
    async with deployed() as deployment:
        await DRILLS[name](deployment, report)
        output = "\n".join(part.output for part in deployment.parts).splitlines()
    crashes = [line for line in output if '"traceback"' in line or '"CRITICAL"' in line]
    report.broken += crashes[:3]
    return report
