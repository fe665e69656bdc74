"""Real ClickHouse servers on loopback ports, with their data in a temporary directory."""

import os
import secrets
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import Callable, Optional

CLICKHOUSE = shutil.which("clickhouse-server", path=f"{os.environ['PATH']}:/usr/sbin")
ZOOKEEPER = Path("/usr/share/java/zookeeper.jar")
PASSWORD = "s3cret " + secrets.token_hex(8)
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))

CONFIG = """<yandex>
  <logger><level>warning</level><log>{home}/log</log></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>{http}</http_port> <tcp_port>{tcp}</tcp_port>
  <interserver_http_port>{interserver}</interserver_http_port>
  <interserver_http_host>127.0.0.1</interserver_http_host>
  <path>{home}/data/</path> <tmp_path>{home}/tmp/</tmp_path>
  <users_config>users.xml</users_config> <default_profile>default</default_profile>
  <mark_cache_size>5368709120</mark_cache_size> <keep_alive_timeout>1</keep_alive_timeout>
  <macros><shard>{shard}</shard><replica>{http}</replica></macros>
  <remote_servers><fleet>{shards}</fleet></remote_servers>
  {keeper}
</yandex>"""
KEEPER = """<zookeeper><node><host>127.0.0.1</host><port>{port}</port></node></zookeeper>
  <distributed_ddl><path>/ddl</path></distributed_ddl>"""
ACCESS = "<networks><ip>127.0.0.1</ip></networks><quota>default</quota>"
# `lenient` would answer with a part of a result, if opfleet let it.
USERS = f"""<yandex>
  <profiles>
    <default><background_pool_size>4</background_pool_size>
      <connect_timeout_with_failover_ms>5000</connect_timeout_with_failover_ms></default>
    <reading><profile>default</profile><readonly>2</readonly></reading>
    <lenient><profile>default</profile><skip_unavailable_shards>1</skip_unavailable_shards></lenient>
  </profiles>
  <users>
    <default><password></password><profile>default</profile>{ACCESS}</default>
    <reader><password>{PASSWORD}</password><profile>reading</profile>{ACCESS}</reader>
    <lenient><password></password><profile>lenient</profile>{ACCESS}</lenient>
  </users>
  <quotas><default/></quotas>
</yandex>"""


def reserve_port() -> socket.socket:
    """Bound but not listening, so nobody else is given the port while its server is down."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


def port_of(holder: socket.socket) -> int:
    return int(holder.getsockname()[1])


def wait_until(condition: Callable[[], object], what: str, patience_s: float = 180) -> None:
    deadline = time.monotonic() + patience_s
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.05)


class Node:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.holders = [reserve_port() for _ in range(3)]
        self.http, self.tcp, self.interserver = map(port_of, self.holders)
        self.url = f"http://127.0.0.1:{self.http}"
        self.process: Optional["subprocess.Popen[bytes]"] = None

    def start(self) -> None:
        with (self.home / "output").open("ab") as output:
            self.process = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", str(CLICKHOUSE),
                 f"--config-file={self.home}/config.xml"],
                cwd=self.home, stdin=subprocess.DEVNULL, stdout=output, stderr=output)

    def wait(self) -> None:
        def answers() -> bool:
            if not self.process or self.process.poll() is not None:
                logs = [self.home / "output", self.home / "log"]
                raise RuntimeError("".join(log.read_text() for log in logs if log.exists()))
            try:
                return self.sql("SELECT 1") == "1\n"
            except OSError:
                return False
        wait_until(answers, "ClickHouse answers")

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def sql(self, statement: str) -> str:
        try:
            with DIRECT.open(f"{self.url}/?insert_distributed_sync=1", statement.encode()) as reply:
                return str(reply.read().decode(errors="replace"))
        except urllib.error.HTTPError as error:
            raise RuntimeError(error.read().decode(errors="replace")) from None


class Cluster:
    """Two servers, as the cluster `fleet`: two shards, or with a ZooKeeper two replicas of one."""

    def __init__(self, home: Path, replicas: bool = False) -> None:
        self.nodes = [Node(home / name) for name in ("first", "second")]
        self.url = self.nodes[0].url
        self.keeper: Optional["subprocess.Popen[bytes]"] = None
        members = [f"<replica><host>127.0.0.1</host><port>{node.tcp}</port></replica>"
                   for node in self.nodes]
        shards = "".join(
            f"<shard><internal_replication>true</internal_replication>{shard}</shard>"
            for shard in (["".join(members)] if replicas else members))
        home.mkdir(exist_ok=True)
        try:
            keeper = KEEPER.format(port=self.start_keeper(home)) if replicas else ""
            for number, node in enumerate(self.nodes):
                node.home.mkdir()
                (node.home / "users.xml").write_text(USERS)
                (node.home / "config.xml").write_text(CONFIG.format(
                    home=node.home, http=node.http, tcp=node.tcp, interserver=node.interserver,
                    shard=0 if replicas else number, shards=shards, keeper=keeper))
                node.start()
            for node in self.nodes:
                node.wait()
        except BaseException:
            self.stop()
            raise

    def start_keeper(self, home: Path) -> int:
        with reserve_port() as holder:
            port = port_of(holder)
            (home / "zoo.cfg").write_text(
                f"dataDir={home}/keeper\nclientPortAddress=127.0.0.1\nclientPort={port}\n"
                "admin.enableServer=false\nforceSync=no\n")
            self.keeper = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", "java", "-Xmx256m", "-XX:TieredStopAtLevel=1",
                 "-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true", "-cp", str(ZOOKEEPER),
                 "org.apache.zookeeper.server.ZooKeeperServerMain", str(home / "zoo.cfg")],
                stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

            def serves() -> bool:
                try:
                    with socket.create_connection(("127.0.0.1", port), timeout=5) as probe:
                        probe.sendall(b"srvr")
                        return b"Mode:" in probe.makefile("rb").read()
                except OSError:
                    return False
            wait_until(serves, "ZooKeeper serves")
        return port

    def sql(self, statement: str) -> str:
        return self.nodes[0].sql(statement)

    def stop(self) -> None:
        for node in self.nodes:
            node.kill()
            for holder in node.holders:
                holder.close()
        if self.keeper:
            self.keeper.kill()
            self.keeper.wait()
