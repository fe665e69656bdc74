"""Bad servers, logins and names each give one clear message, and never a part of a result."""

import socket
from typing import Callable, Optional

from cluster import PASSWORD, port_of, reserve_port
from fleet_case import FleetCase
from proxy import Exchange


class Safety(FleetCase):
    def test_there_is_no_default_server(self) -> None:
        del self.environment["OPFLEET_SERVER"]
        self.assertIn("--server=URL", self.refused("list"))
        self.assertIn("https://", self.refused("list", "--server=file:///dev/null"))

    def test_an_unreachable_server(self) -> None:
        with reserve_port() as closed:
            self.assertIn("cannot reach",
                          self.refused("pull", f"--server=http://127.0.0.1:{port_of(closed)}"))
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_passwords(self) -> None:
        self.push(self.simulate("a"))
        (self.scratch / "password").write_text(PASSWORD + "\r\n")
        self.fleet("pull", "--user=reader", "--password-file=password")
        self.environment |= {"OPFLEET_USER": "reader", "OPFLEET_PASSWORD": PASSWORD}
        self.fleet("report", "-l")
        self.assertIn("does not let this user", self.refused("push", "--session-dir=a", "--host=b"))
        self.assertIn("refused the login", self.refused("list", "--user=nobody"))

        proxy = self.proxy()
        proxy.behaviour = lambda exchange: exchange.answer(
            500, f"{exchange.handler.headers['Authorization']} {PASSWORD}".encode())
        self.assertIn("Basic *** ***", self.refused("list", f"--server={proxy.url}"))
        with_login = proxy.url.replace("//", "//reader:s3cret@")
        for word in ("--password=s3cret", f"--server={with_login}",
                     f"--server={proxy.url}/?password=s3cret"):
            for verb in ("list", "report"):
                self.assertNotIn("s3cret", self.refused(verb, word))
        self.environment["OPFLEET_PASSWORD"] = "wrong"
        self.assertIn("refused the login", self.refused("list"))
        self.assertIn("refused the login", self.refused("push", "--follow", "--session-dir=a"))

    def test_https_is_verified(self) -> None:
        self.push(self.simulate("a"))
        for name, address in (("right", "IP:127.0.0.1"), ("wrong", "DNS:other.example")):
            self.call("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                      "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test", "-addext",
                      f"subjectAltName={address}", "-keyout", name, "-out", name)
        right, wrong = self.proxy(self.scratch / "right"), self.proxy(self.scratch / "wrong")
        self.assertIn("cannot verify", self.refused("list", f"--server={right.url}"))
        self.assertIn("cannot verify",
                      self.refused("list", f"--server={wrong.url}", "--ca-file=wrong"))
        self.assertEqual(right.statements + wrong.statements, [])
        self.assertEqual(self.folded(self.pull(f"--server={right.url}", "--ca-file=right")),
                         self.folded("a"))

    def test_names_are_data(self) -> None:
        odd = "x' OR 1=1 -- \\\" `%_{a:b}$1 é"
        self.push(self.simulate("plain", build=2))
        self.push(self.simulate("odd", f"--odd-name={odd}\t\udcff"), f"--host={odd}",
                  f"--label=note={odd}")
        for word in (f"host:{odd}", f"label:note={odd}", "host:x' OR*"):
            self.assertEqual(self.folded(self.pull(word)), self.folded("odd"))
        for word in ("host:' OR '1'='1", "host:%", "label:note=') OR ('", "event:' --"):
            self.assertIn("no samples", self.refused("pull", word))
        self.assertIn("not a name", self.refused("init", "--database=a`; DROP"))
        self.assertIn("not a name", self.refused("init", "--cluster=a'"))
        self.assertIn("cannot name a label", self.refused("push", "--label=image=1"))

    def test_a_missing_shard(self) -> None:
        self.push(self.simulate("a"))
        self.cluster.nodes[1].kill()
        try:
            for words in (["pull"], ["pull",
                                     "--user=lenient"], ["report"], ["push", "--session-dir=a"]):
                self.assertIn("one of its shards", self.refused(*words))
        finally:
            self.cluster.nodes[1].start()
            self.cluster.nodes[1].wait()

    def test_no_spoilt_reply_changes_the_session(self) -> None:
        self.push(self.simulate("a"))
        proxy = self.proxy()
        before = self.folded(self.pull(f"--server={proxy.url}"))
        requests = len(proxy.statements)
        self.push("a", "--host=b")
        # The real server's way to fail after it has begun to answer.
        with socket.create_connection(("127.0.0.1", self.cluster.nodes[0].http)) as raw:
            sql = b"SELECT number, throwIf(number = 900000) FROM system.numbers FORMAT Native"
            raw.sendall(b"POST / HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s" % (len(sql), sql))
            failed = raw.makefile("rb").read()
        self.assertIn(b" 200 ", failed[:20])
        exception = failed[failed.rindex(b"Code: "):]

        ways: list[tuple[str, Callable[[bytes], tuple[int, bytes, Optional[int]]]]] = [
            ("throwIf", lambda body: (200, body + exception, None)),
            ("no whole reply", lambda body: (200, body, len(body) + 1)),
            ("no whole reply", lambda body: (200, b"", -1)),
            ("cut short", lambda body: (200, body[:-1], None)),
            ("HTTP status 307", lambda body: (307, b"", None))]
        for message, spoil in ways:
            for victim in range(1, requests + 1):
                def behave(exchange: Exchange) -> None:
                    status, body = exchange.forward()
                    exchange.answer(*(spoil(body) if len(proxy.statements) == victim else (status,
                                                                                           body,
                                                                                           None)))

                proxy.statements.clear()
                proxy.behaviour = behave
                self.assertIn(message,
                              self.refused("pull", "--session-dir=pulled", f"--server={proxy.url}"))
        self.assertEqual(self.folded("pulled"), before)
        self.assertEqual([path.name for path in (self.scratch / "pulled/samples").iterdir()],
                         ["current"])

    def test_an_endless_reply(self) -> None:
        def flood(exchange: Exchange) -> None:
            exchange.answer(200, b"", 1 << 40)
            while True:
                exchange.handler.wfile.write(bytes(1 << 20))

        proxy = self.proxy()
        proxy.behaviour = flood
        self.assertIn("limit of 256 MiB", self.refused("list", f"--server={proxy.url}"))

    def test_what_the_server_lacks_is_told(self) -> None:
        self.push(self.simulate("a"))
        for node in self.cluster.nodes:
            node.sql(f"TRUNCATE TABLE {self.database}.frames_local")
        self.assertIn("lacks", self.fleet("pull", "--session-dir=pulled").stderr)
        self.assertEqual(self.folded("pulled").total(), self.folded("a").total())

    def test_a_damaged_session(self) -> None:
        self.simulate("a")
        with next((self.scratch / "a/samples/current").glob("*.samples")).open("r+b") as file:
            file.seek(100)
            file.write(b"damage")
        self.assertIn(
            "is damaged",
            self.finish(self.start("opfleet", "push", "--session-dir=a"), status=1).stderr)
        self.assertEqual(self.folded(self.pull()), self.folded("a"))

    def test_a_newer_schema(self) -> None:
        self.simulate("a")
        self.cluster.sql(f"INSERT INTO {self.database}.about VALUES (2, 30, 'fleet', 1)")
        for words in (["init"], ["push", "--session-dir=a"], ["pull"], ["list"], ["expire"]):
            self.assertIn("schema version 2", self.refused(*words))
        self.assertIn("opfleet init", self.refused("list", "--database=absent"))
