import os

import psutil
import pytest

from core import machine


@pytest.fixture
def container(tmp_path, monkeypatch):
    """A host of 64 cores, with these control group files."""

    def make(own_groups, files):
        for name, content in (files | {"own": own_groups}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)

    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    return make


@pytest.mark.parametrize(
    ("own_groups", "files", "cores"),
    [
        ("0::/\n", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "50000 100000\n"}, 1),
        ("0::/\n", {"cpu.max": "max 100000\n"}, 64),
        ("0::/a/b\n", {"a/b/cpu.max": "max 100000\n", "a/cpu.max": "250000 100000\n"}, 3),
        (
            "3:cpu,cpuacct:/docker/id\n",
            {"cpu,cpuacct/cpu.cfs_quota_us": "400000\n", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            4,
        ),
        ("1:cpu:/\n", {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_a_cpu_quota_bounds_the_cores(container, own_groups, files, cores):
    container(own_groups, files)
    assert machine.core_count() == cores


def test_a_memory_limit_counts_where_it_is_below_the_machines(container):
    container("0::/a\n", {"a/memory.max": "max\n"})
    assert machine.memory_bytes() == psutil.virtual_memory().total
    container("4:memory:/a\n", {"memory/a/memory.limit_in_bytes": "1000000\n"})
    assert machine.memory_bytes() == 1_000_000
