"""Fills a database with many simulated hosts, for the benchmark and the stress case."""

import time
from typing import Callable, Sequence

from cluster import Cluster

PUSHED = 10
SAMPLES_PER_HOST = 60 * 400
Run = Callable[[Sequence[str]], object]


def push_first_hosts(run: Run, simulate: str, cluster: Cluster, url: str) -> None:
    """Each has its own build, and in each minute of an hour some 200 of its 2,000 stacks."""
    for node in cluster.nodes:
        run(["opfleet", "init", "--cluster=fleet", f"--server={node.url}"])
    start = (int(time.time()) // 3600 - 1) * 3600
    for number in range(PUSHED):
        name = f"host{number}"
        run([simulate, f"--session-dir={name}", f"--host={name}", f"--start={start}", "--step=60",
             "--flushes=60", "--samples=400", "--stacks=2000", "--depth=30", f"--build={number}"])
        run(["opfleet", "push", f"--server={url}", f"--session-dir={name}",
             f"--label=version={number}"])


def copy_hosts(cluster: Cluster, have: int, want: int) -> None:
    """The server copies the pushed hosts' rows under new names, which is far quicker."""
    changed = {"host": "concat(host, '-', toString(n))", "session": "cityHash64(session, n)",
               "id": "cityHash64(id, n)", "series": "cityHash64(series, n)"}
    for table in ("sessions", "samples"):
        described = cluster.sql(f"DESCRIBE oprofile.{table}").splitlines()
        columns = ", ".join(changed.get(line.split()[0], line.split()[0]) for line in described)
        for first in range(have // PUSHED, want // PUSHED, 25):
            copies = list(range(first, min(first + 25, want // PUSHED)))
            cluster.sql(f"INSERT INTO oprofile.{table} SELECT {columns} FROM (SELECT * FROM "
                        f"oprofile.{table} WHERE host NOT LIKE '%-%') ARRAY JOIN {copies} AS n")


def stored_bytes(cluster: Cluster, tables: str = "%") -> int:
    return sum(int(node.sql("SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND "
                            f"database = 'oprofile' AND table LIKE '{tables}'"))
               for node in cluster.nodes)
