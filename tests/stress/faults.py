"""The recorders are killed, stopped, and left without room, descriptors or a directory."""

import ctypes
import os
import random
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Iterator

from lab import STRESS, Command, Lab, Skip, check, wait_until
from loads import check_plugins, checked_ledger, make_plugins, operf

KILLS = 100  # of each recorder
RATE_HZ = 4000
BRIEF_S = 0.02


def need_root() -> None:
    if os.geteuid() != 0:
        raise Skip("it needs root")


def make_split(lab: Lab) -> str:
    return lab.make("split", "../workloads/split.c")


def stored(lab: Lab, name: str = "current", session: str = "data") -> int:
    """Checks a session, if it is there, and gives its number of samples."""
    if not (lab.scratch / session / "samples" / name).exists():
        return 0
    return lab.ledger(session, f"session:{name}").attributed


def seconds_for(lab: Lab, command: Command) -> float:
    start = time.monotonic()
    lab.run(command)
    return time.monotonic() - start


def kill_within(lab: Lab, child: "subprocess.Popen[str]", seconds: float) -> None:
    time.sleep(random.uniform(0, seconds))
    child.kill()
    ending = lab.reap(child, must_succeed=False)
    check(ending.returncode in (0, -signal.SIGKILL), f"it failed by itself:\n{ending.stderr}")


def attach_to_spinner(lab: Lab, seconds: float, *options: str) -> tuple["subprocess.Popen[str]",
                                                                        "subprocess.Popen[str]"]:
    lifecycles = lab.make("lifecycles", "../workloads/lifecycles.c")
    spinner = lab.spawn([lifecycles, "waits", str(seconds)])
    lab.expect_line(spinner, "ready")
    recorder = lab.spawn(operf(RATE_HZ, *options, f"--pid={spinner.pid}"))
    lab.expect_line(recorder, "to stop profiling")
    spinner.send_signal(signal.SIGUSR1)
    return spinner, recorder


def start_daemon(lab: Lab, *prefix: str) -> "subprocess.Popen[str]":
    daemon = lab.spawn([*prefix, "oprofiled", "--foreground"])
    wait_until(lambda: daemon.poll() is not None
               or "Daemon running" in lab.run(["opcontrol", "--status"]).stdout, "it runs")
    return daemon


def set_up_daemon(lab: Lab, program: str) -> None:
    need_root()
    lab.run(["opcontrol", f"--session-dir={lab.scratch / 'data'}", f"--image={program}",
             f"--event=CPU_CLOCK:{10**9 // RATE_HZ}", "--callgraph=16"])


def work_and_dump(lab: Lab, split: str) -> int:
    """Checks that the daemon records, and gives the number of samples that it now has."""
    before = stored(lab)
    lab.run([split, str(BRIEF_S)])
    lab.run(["opcontrol", "--dump"])
    ledger = lab.ledger("data")
    check(ledger.attributed + ledger.lost.get("ring buffer overflow", 0) - before
          > BRIEF_S * RATE_HZ / 2, f"a dump left out samples:\n{ledger.text}")
    return ledger.attributed


def kill_operf(lab: Lab) -> None:
    # Writing takes a good part of so brief a run, and appending brings on compaction.
    workload = ["sh", "-c", f"{make_split(lab)} 0.002; ls /usr/bin | wc"]
    run_s = seconds_for(lab, operf(RATE_HZ, "-g", *workload))
    before = stored(lab)
    for kill in range(KILLS):
        appends = random.random() < 0.7 or kill < KILLS / 2
        if kill % 50 == 0:
            spinner, recorder = attach_to_spinner(lab, 60, "--append")
            wait_until(lambda: stored(lab) > before, "the timer's flush")
            before, appends = stored(lab), True
            kill_within(lab, recorder, run_s)
            spinner.kill()
        else:
            recorder = lab.spawn(operf(RATE_HZ, "-ga" if appends else "-g", *workload))
            kill_within(lab, recorder, 1.3 * run_s)
        current, previous = stored(lab), stored(lab, "previous")
        check(current >= before if appends else before in (current, previous),
              f"{before} samples had been flushed, but now there are {current} and {previous}")
        before = current


def kill_daemon(lab: Lab) -> None:
    split = make_split(lab)
    set_up_daemon(lab, split)
    start = time.monotonic()
    start_daemon(lab)
    start_s = time.monotonic() - start
    request_s = seconds_for(lab, ["opcontrol", "--shutdown"])
    flushed = stored(lab)
    for kill in range(KILLS):
        request = random.choice(["", "--dump", "--dump", "--dump", "--shutdown",
                                 f"--save=saved{kill}"])
        if request:
            daemon = start_daemon(lab)
            flushed = work_and_dump(lab, split)
            lab.run([split, "0.002"])
            client = lab.spawn(["opcontrol", request])
            kill_within(lab, daemon, request_s / 2)
            lab.reap(client, must_succeed=False)
        else:
            kill_within(lab, lab.spawn(["oprofiled", "--foreground"]), start_s)
        current, saved = stored(lab), stored(lab, f"saved{kill}")
        check(current + saved >= flushed,
              f"{flushed} samples had been flushed, but now there are {current + saved}")
        flushed = current


@contextmanager
def small_file_system(lab: Lab) -> Iterator[Path]:
    """Mounts one as the session directory, where only this process and its children see it."""
    new_mount_namespace = 0x20000
    if ctypes.CDLL(None).unshare(new_mount_namespace) != 0:
        raise Skip("it needs a mount namespace")
    lab.run(["mount", "--make-rprivate", "/"])
    disk = lab.scratch / "data"
    disk.mkdir(exist_ok=True)
    lab.run(["mount", "-t", "tmpfs", "-o", "size=1m,mode=755", "stress", str(disk)])
    try:
        yield disk
    finally:
        lab.run(["umount", "--lazy", str(disk)])


def fill(disk: Path, free_pages: int = 0) -> None:
    with (disk / "filler").open("ab", buffering=0) as filler:
        with suppress(OSError):
            while filler.write(bytes(65536)):
                pass
        filler.truncate(filler.tell() - free_pages * os.sysconf("SC_PAGESIZE"))


def full_disk(lab: Lab) -> None:
    split = make_split(lab)
    set_up_daemon(lab, split)
    with small_file_system(lab) as disk:
        for free_pages in range(5):
            for appends in (False, True):
                lab.run(operf(RATE_HZ, split, str(BRIEF_S)))
                before = stored(lab)
                fill(disk, free_pages)
                ending = lab.attempt(operf(RATE_HZ, "-ga" if appends else "-g", split, "0.02"))
                current, previous = stored(lab), stored(lab, "previous")
                check(current >= before if appends else before in (current, previous),
                      "a full disk cost the earlier samples")
                check(current > before * appends if ending.returncode == 0
                      else "No space left" in ending.stderr, f"operf misleads:\n{ending.stderr}")
                (disk / "filler").unlink()

        fill(disk)
        for writer in (["opreport", "-o", "data/page.html"], ["opannotate", "-s", "-o", "data/s"],
                       ["oparchive", "-o", "data/archive"]):
            ending = lab.attempt([*writer, "--session-dir=data"])
            check(ending.returncode != 0 and "No space left" in ending.stderr,
                  f"{writer[0]} misleads:\n{ending.stderr}")
        (disk / "filler").unlink()

        daemon = start_daemon(lab)
        before = work_and_dump(lab, split)
        for _ in range(200):  # until the last page of the sample file is full too
            fill(disk)
            lab.run([split, str(BRIEF_S)])
            if "No space left" in lab.attempt(["opcontrol", "--dump"]).stderr:
                break
        check(stored(lab) >= before, "a full disk cost the earlier samples")
        (disk / "filler").unlink()
        work_and_dump(lab, split)
        check("write failed" in lab.ledger("data").lost, "the ledger hides a failed write")
        fill(disk)
        lab.run(["opcontrol", "--reset"])
        (disk / "filler").unlink()
        work_and_dump(lab, split)
        lab.run(["opcontrol", "--shutdown"])
        lab.reap(daemon)


def stop(lab: Lab) -> None:
    for option in ("", "-g"):
        spinner, recorder = attach_to_spinner(lab, 1.5, *option.split())
        recorder.send_signal(signal.SIGSTOP)
        time.sleep(1)
        recorder.send_signal(signal.SIGCONT)
        lab.reap(recorder)
        ledger = checked_ledger(lab, 1.5 * RATE_HZ)
        check(ledger.received > 0.9 * 1.5 * RATE_HZ, f"lost samples went uncounted:\n{ledger.text}")

    # Meanwhile thousands of processes come and go, so their records are lost too.
    storm, split = lab.make("storm", "../bench/storm.c"), make_split(lab)
    recorder = lab.spawn(operf(100, "sh", "-c", f"echo ready; read _; {storm} 1500; "
                               f"{split} 0.5 >/dev/null; echo spun; read _; {split} 0.5"))
    lab.expect_line(recorder, "ready")
    recorder.send_signal(signal.SIGSTOP)
    print(file=recorder.stdin, flush=True)
    lab.expect_line(recorder, "spun")
    recorder.send_signal(signal.SIGCONT)
    time.sleep(2)  # until it has worked off the backlog, new samples are rightly counted as lost
    lab.reap(recorder)
    ledger = lab.ledger("data")
    print(f"  {ledger.received:,} samples amid a storm; lost: {ledger.lost or 'none'}")
    check("process records" in ledger.text, f"lost records went unnoticed:\n{ledger.text}")
    check(lab.samples_by("symbol", "data", "-l")["heavy"] > 25, "recording did not recover")


def descriptors(lab: Lab) -> None:
    plugins = 300
    workload = make_plugins(lab, plugins)
    set_up_daemon(lab, workload[0])
    least = 4 * (os.cpu_count() or 1)
    recordings = 0
    for limit in (5, 6, 7, 8, 10, *range(least + 8, least + 80, 6)):
        limited = ["prlimit", f"--nofile={limit}"]
        ending = lab.attempt([*limited, *operf(RATE_HZ, "-g", *workload)])
        if ending.returncode == 0:
            recordings += 1
            check_plugins(lab, plugins, lab.ledger("data"))
        else:
            check("open files" in ending.stderr and "Profiler started" not in ending.stderr,
                  f"with {limit} descriptors:\n{ending.stderr}")
    check(recordings > 0, "operf never recorded")

    for report in (["opreport", "-l", "-g"], ["opreport", "--format=html"], ["opannotate", "-a"]):
        report.append("--session-dir=data")
        plenty, few = lab.run(report), lab.attempt(["prlimit", "--nofile=20", *report])
        check(few.stdout == plenty.stdout if few.returncode == 0 else "open files" in few.stderr,
              f"{' '.join(report)} differs with few descriptors:\n{few.stderr}")

    lab.run(["opcontrol", "--reset"])
    daemon = start_daemon(lab, "prlimit", f"--nofile={least + 80}")
    lab.run(workload)
    lab.run(["opcontrol", "--shutdown"])
    lab.reap(daemon)
    check_plugins(lab, plugins, lab.ledger("data"))


def locked_memory(lab: Lab) -> None:
    """Recorders of one user share an allowance, and more are started until it is gone."""
    prefix = ["prlimit", "--memlock=0"]
    if os.geteuid() == 0:
        user = 60_000 + os.getpid() % 1000  # one who has no other recorders
        prefix += ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
        lab.scratch.chmod(0o777)
    program = shutil.copy(lab.build / "bin/operf", lab.scratch)
    workload = ["sh", "-c", f"echo ready; read _; {make_split(lab)} 0.2"]
    recorders: list["subprocess.Popen[str]"] = []
    while len(recorders) < 20:
        recorder = lab.spawn([*prefix, program, "-d", f"data{len(recorders)}", "-e", "CPU_CLOCK",
                              *["-g"] * (not recorders), *workload])
        if not (recorder.stdout and recorder.stdout.readline()):
            refusal = lab.reap(recorder, must_succeed=False)
            if not recorders and "paranoid" in refusal.stderr:
                raise Skip("ordinary users may not sample here")
            check(refusal.returncode == 1 and "ulimit -l" in refusal.stderr, refusal.stderr)
            break
        recorders.append(recorder)
    print(f"  {len(recorders)} recorders fitted")
    check(recorders, "not even one")
    for number, recorder in enumerate(recorders):
        lab.reap(recorder)
        check(stored(lab, session=f"data{number}") > 0, "a recorder with small rings got nothing")


def deleted_session(lab: Lab) -> None:
    split = make_split(lab)
    set_up_daemon(lab, split)
    daemon = start_daemon(lab)
    for doomed in 5 * ["data", "data/samples", "data/samples/current"]:
        work_and_dump(lab, split)
        client = lab.spawn(["opcontrol", "--dump"])
        time.sleep(random.uniform(0, 0.005))
        # rm can lose a race against a new file.
        wait_until(lambda: lab.attempt(["rm", "-rf", doomed]).returncode == 0, "it is deleted")
        lab.reap(client, must_succeed=False)
        lab.run(["opcontrol", "--dump"])
    work_and_dump(lab, split)
    check("already recording" in lab.attempt(operf(RATE_HZ, "true")).stderr, "the lock is gone")
    lab.run(["opcontrol", "--shutdown"])
    lab.reap(daemon)

    shutil.rmtree(lab.scratch / "data")
    ending = lab.run(operf(RATE_HZ, "sh", "-c", f"{split} 0.2; rm -rf data; {split} 0.1"))
    check("deleted" in ending.stderr and stored(lab) > 0, f"operf misleads:\n{ending.stderr}")


def rebuilds(lab: Lab) -> None:
    """More of the user's own binaries than a session has room to copy, all written over."""
    model = Path(lab.make("model", "../workloads/split.c", "-Wl,--build-id=none")).read_bytes()
    programs = [lab.scratch / f"program{number}" for number in range(50)]
    for number, program in enumerate(programs):
        program.write_bytes(model)
        program.chmod(0o755)
        os.truncate(program, (12 << 20) + number)
    lab.run([*operf(RATE_HZ), "sh", "-c", f'for each; do "$each" {BRIEF_S}; done', "sh",
             *map(str, programs)])
    for program in programs:
        program.write_bytes(b"")
    kept = sum(copy.stat().st_size for copy in (lab.scratch / "data").glob("samples/*/images/*"))
    check(kept <= 256 << 20, f"the copies take {kept:,} bytes")
    named = set(lab.samples_by("image", "data", "-l", "-i", "heavy"))
    check(named == set(map(str, programs)), f"only {len(named)} programs have their names")


def all_at_once(lab: Lab) -> None:
    """Keeps every thread of the daemon and of opreport busy together, above all for TSan."""
    agent = lab.build / "lib/oprofile"
    jit = lab.make("toy_jit", "../workloads/toy_jit.c", f"-I{STRESS.parents[1] / 'libop/agent'}",
                   f"-L{agent}", "-lopagent", f"-Wl,-rpath,{agent}")
    split, copy = make_split(lab), lab.scratch / "copy"
    plugins = make_plugins(lab, 100)
    set_up_daemon(lab, f"{jit},{copy},{plugins[0]}")
    daemon = start_daemon(lab)
    workload = lab.spawn(["sh", "-ec", f"""for turn in $(seq 10); do
        {jit} dump load:0:first run:0:0.05 load:0:second call:0:0.05
        cp {split} {copy}; {copy} 0.05; rm {copy}; {' '.join(plugins)}; done"""])
    while workload.poll() is None:
        clients = [lab.spawn(["opcontrol", request]) for request in 3 * ["--dump", "--status"]]
        stored(lab)
        for client in clients:
            lab.reap(client)
    lab.reap(workload)
    lab.run(["opcontrol", "--shutdown"])
    lab.reap(daemon)
    check({"first", "heavy", "f0"} <= set(lab.samples_by("symbol", "data", "-l", "-g")),
          f"names are missing:\n{lab.ledger('data').text}")
    lab.run(["opreport", "--session-dir=data", "--inline", "-o", "page.html"])


def every_mode(lab: Lab) -> None:
    """Runs the threads that only waiting, the heap, counts, Python, optop and opdiff start."""
    costs = lab.make("every_cost", "../workloads/every_cost.c", "-pthread")
    native = ["sh", "-c", f"for turn in 1 2 3; do {costs} & {costs}; wait; done"]
    script = ["/usr/bin/python3", str(STRESS.parent / "workloads/python/truths.py")]
    for options, workload, function in (
            (["--wall"], native, "nap"), (["--heap=1"], native, "churn"),
            (["--calls=every_cost:tick"], native, "tick"),
            (["-g"], [*script, "workers", "0.3"], "spin"),
            (["--wall"], [*script, "waits", "0.3"], "dozes"),
            (["--heap"], [*script, "allocates"], "takes_much")):
        recorder = lab.spawn(["operf", "-d", "data", "--flush-interval=0.1", *options, *workload])
        check(recorder.stderr and any("Profiler started" in line for line in recorder.stderr),
              f"operf {options[0]} did not start")
        lab.run(["optop", "--session-dir=data", "-i", "0.2"])
        lab.reap(recorder)
        check(function in lab.samples_by("symbol", "data", "-l"), f"{function} is missing")
        lab.run(["opdiff", "data", "data"])


CASES = {
    "kill-operf": kill_operf, "kill-daemon": kill_daemon, "full-disk": full_disk, "stop": stop,
    "descriptors": descriptors, "locked-memory": locked_memory, "deleted-session": deleted_session,
    "rebuilds": rebuilds, "all-at-once": all_at_once, "every-mode": every_mode}
