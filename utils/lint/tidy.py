"""Runs clang-tidy on all C++ of a unity build: tidy.py BUILD_DIR [TARGET...]

One run per target parses the library headers once instead of once per file.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# The analyzer's default budget per function would take most of CI's time.
ANALYZER_BUDGET = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=4000"]


@dataclass
class Job:
    source: Path
    flags: list[str]
    is_test: bool


def built_jobs(build: Path) -> list[Job]:
    # The analyzer looks into included sources only if the including path holds this word.
    folder = build / "UnifiedSource"
    folder.mkdir(exist_ok=True)
    jobs = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        target = entry["command"].rpartition(".dir/")[0].rpartition("/")[2]
        if source.suffix == ".c" or source.is_relative_to(build / "generated") \
                or target.endswith("_proto"):
            continue
        is_unity = source.is_relative_to(build)
        is_test = "tests" in source.relative_to(build if is_unity else ROOT).parts
        if is_unity:
            source = Path(shutil.copy(source, folder / f"{target}.cpp"))
        words = shlex.split(entry["command"])
        flags = [word for word in words[1:words.index("-o")] if word != "-Werror"]
        jobs.append(Job(source, flags, is_test))
    return jobs


def workload_jobs() -> list[Job]:
    """Programs that tests and benchmarks compile for themselves."""
    sources = [*ROOT.glob("tests/workloads/**/*.cpp"), *ROOT.glob("tests/bench/*.cpp")]
    return [Job(source, ["-std=c++20", "-fsized-deallocation"], True) for source in sources]


def passes(job: Job) -> bool:
    checks = ["--checks=-clang-analyzer-*"] if job.is_test else []
    result = subprocess.run(
        ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", *checks, str(job.source),
         "--", *job.flags, *ANALYZER_BUDGET],
        capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    wanted = sys.argv[2:]
    jobs = [job for job in built_jobs(Path(sys.argv[1]).resolve()) + workload_jobs()
            if not wanted or job.source.stem in wanted]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = list(pool.map(passes, jobs)).count(False)
    print(f"clang-tidy: {failed} of {len(jobs)} units have findings")
    return 1 if failed or not jobs else 0


if __name__ == "__main__":
    sys.exit(main())
