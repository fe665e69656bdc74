"""Runs large jobs, kills the recorders and exhausts their resources. See doc/stress.md."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import comparisons
import exact_counts
import faults
import fleets
import heaps
import interpreters
import live_view
import loads
import waits
from lab import STRESS, Failure, Lab, Skip

CASES = (loads.CASES | waits.CASES | heaps.CASES | comparisons.CASES
         | live_view.CASES | fleets.CASES | exact_counts.CASES | interpreters.CASES
         | faults.CASES)


def passes(name: str, build: Path) -> bool:
    print(f"{name}:", flush=True)
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="oprofile-stress-") as scratch:
        lab = Lab(Path(scratch), build)
        try:
            CASES[name](lab)
            print(f"  passed in {time.monotonic() - start:.0f} s", flush=True)
        except Skip as reason:
            print(f"  skipped: {reason}", flush=True)
        except Failure as failure:
            print(f"  FAILED: {failure}", flush=True)
            return False
        finally:
            lab.end_children()
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--build", type=Path, default=STRESS.parents[1] / "build",
                        help="the build directory (build)")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no case {', '.join(unknown)}; there are {', '.join(CASES)}")
    if failed := [name for name in arguments.cases or CASES
                  if not passes(name, arguments.build.resolve())]:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
