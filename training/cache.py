"""A cache on disk of what is slow to work out from photos."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from core.machine import check_writable


class Cache:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("CREATE TABLE IF NOT EXISTS rows (key TEXT PRIMARY KEY, row BLOB)")

    def read(self, keys: Iterable[str]) -> dict[str, bytes]:
        """The values of those keys that have one."""
        query = "SELECT key, row FROM rows WHERE key = ?"
        return dict(row for key in keys for row in self._database.execute(query, [key]))

    def write(self, values: Mapping[str, bytes]) -> None:
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO rows VALUES (?, ?)", values.items())


@contextmanager
def open_cache(path: Path) -> Iterator[Cache]:
    check_writable(path.parent, "DOGBOT_CACHE_DIR")
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=60)) as database:
        yield Cache(database)
