"""opfleet with a thousand hosts on two shards, and beside a busy daemon."""

import os
import shutil
import sys
import time
from pathlib import Path

from runner import HERE, Runner
from table import Table, number

sys.path.append(str(HERE.parent / "fleet"))
from cluster import Cluster  # noqa: E402
from many_hosts import PUSHED, copy_hosts, push_first_hosts, stored_bytes  # noqa: E402
from proxy import Proxy  # noqa: E402

HOSTS = 1000
FOLLOWED_MINUTES = 2
# Parsing, compiling and serializing, for ever: thousands of different stacks a minute.
BUSY = """import ast, inspect, json, pickle
while True:
    tree = ast.parse(inspect.getsource(inspect))
    compile(tree, "", "exec")
    json.loads(json.dumps(ast.dump(pickle.loads(pickle.dumps(tree)))))"""


def per_day(table: Table, name: str, size: float, minutes: float) -> None:
    table.row([name, f"{number(size / 1e6 * 1440 / minutes)} MB", "", ""], "", True)


def fleet(runner: Runner, table: Table) -> None:
    cluster = Cluster(runner.scratch / "servers")
    proxy = Proxy(cluster.nodes[0].http)
    server = f"--server={cluster.url}"
    try:
        tools = Path(runner.environment["PATH"].split(":")[0])
        push_first_hosts(runner.output, str(tools.parent / "tests/fleet_simulate"), cluster,
                         proxy.url)
        proxy.bytes_received = 0
        runner.output([
            "opfleet", "push", f"--server={proxy.url}", "--session-dir=host0", "--host=host0-again"
        ])
        per_day(table, "Fleet, a simulated host: sent in a day", proxy.bytes_received, 60)
        copy_hosts(cluster, PUSHED, HOSTS // 4)
        quarter = runner.cost(["opfleet", "pull", server, "--bucket=1h", "--session-dir=quarter"])
        copy_hosts(cluster, HOSTS // 4, HOSTS)
        per_day(table, "Fleet, a simulated host: stored for a day",
                stored_bytes(cluster, "samples%") / (HOSTS + 1), 60)
        label = f"Fleet, {HOSTS:,} hosts for an hour:"
        table.at_most(f"{label} `opfleet report -l`",
                      runner.cost(["opfleet", "report", server, "-l"]).wall_s, 2, "s")
        whole = runner.cost(["opfleet", "pull", server, "--session-dir=whole"])
        table.at_most(f"{label} `opfleet pull`", whole.wall_s, 10, "s")
        table.at_most(f"{label} its memory", whole.peak_mb, 500, "MB")
        table.ratio(f"{label} its time / that for a quarter of the hosts", whole.wall_s,
                    quarter.wall_s, "s", "4")
    finally:
        proxy.stop()
        cluster.stop()


def cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def follow(runner: Runner, table: Table) -> None:
    if os.geteuid() != 0:
        table.skip("`opfleet push --follow`", "only root can profile the whole system")
        return
    python = str(shutil.copy("/usr/bin/python3", runner.scratch / "busy"))
    session = f"--session-dir={runner.scratch / 'followed'}"
    cluster = Cluster(runner.scratch / "followed-servers")
    proxy = Proxy(cluster.nodes[0].http)
    # Its own settings, so that no other section inherits these.
    opcontrol = ["env", f"OPROFILE_CONFIG_DIR={runner.scratch / 'followed-settings'}", "opcontrol"]
    children = [runner.start([python, "-c", BUSY]) for _ in range(2)]
    try:
        for node in cluster.nodes:
            runner.output(["opfleet", "init", "--cluster=fleet", f"--server={node.url}"])
        runner.output([*opcontrol, "--start", session, f"--image={python}", "--callgraph=128"])
        time.sleep(66 - time.time() % 60)  # so that each round has one whole minute to send
        push = runner.start(["opfleet", "push", "--follow", session, f"--server={proxy.url}"])
        children.append(push)
        time.sleep(10)  # the first round reads the binaries
        first_s, sent, stored = cpu_s(push.pid), proxy.bytes_received, stored_bytes(cluster)
        time.sleep(60 * FOLLOWED_MINUTES)
        label = "`opfleet push --follow`, two busy CPUs with stacks:"
        table.at_most(f"{label} share of a CPU",
                      100 * (cpu_s(push.pid) - first_s) / (60 * FOLLOWED_MINUTES), 0.2, "%")
        table.row([f"{label} CPU time to start", f"{number(first_s)} s", "", ""], "", True)
        status = Path(f"/proc/{push.pid}/status").read_text()
        table.at_most(f"{label} peak memory",
                      int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6, 60, "MB")
        per_day(table, f"{label} sent in a day, at the rate of its first minutes",
                proxy.bytes_received - sent, FOLLOWED_MINUTES)
        per_day(table, f"{label} stored for a day, at that rate",
                stored_bytes(cluster) - stored, FOLLOWED_MINUTES)
    finally:
        for child in children:
            child.kill()
            child.communicate()
        runner.output([*opcontrol, "--shutdown"])
        proxy.stop()
        cluster.stop()
