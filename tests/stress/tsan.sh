#!/usr/bin/env bash
# tsan.sh BUILD_DIR: runs every thread that the tools start, in a build with ThreadSanitizer.
set -euo pipefail
build=$(readlink -f "$1")
here=$(dirname "$(readlink -f "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# In files, since the daemon has no stderr.
export TSAN_OPTIONS="log_path=$scratch/report"

# Older runtimes cannot start where the kernel randomises addresses widely.
failed=0
setarch -R python3 "$here/stress.py" --build="$build" \
  stop full-disk deleted-session all-at-once every-mode || failed=1

if compgen -G "$scratch/report.*" >/dev/null; then
  cat "$scratch"/report.* >&2
  exit 1
fi
exit "$failed"
