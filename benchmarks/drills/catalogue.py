"""Every drill, by its name."""

from benchmarks.deployment import deployed
from benchmarks.drills import faults, kills, load, replicas, servers, starts
from benchmarks.drills.report import Report

DRILLS = {
    drill.__name__.replace("_", "-"): drill
    for drill in (
        kills.kills,
        faults.weather,
        faults.killing_photo,
        faults.hanging_photo,
        faults.no_worker,
        faults.slow_worker,
        servers.full_disk,
        servers.full_redis,
        servers.small_jobs_server,
        servers.power_cut,
        servers.failover,
        servers.evicted_photos,
        starts.damaged_cache,
        starts.failed_download,
        starts.revoked_token,
        load.flood,
        load.command_flood,
        load.backlog,
        load.soak,
        load.large_files,
        load.costly_files,
        load.history_size,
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
