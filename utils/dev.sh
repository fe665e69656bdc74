#!/usr/bin/env bash
# Builds and checks oprofile-ng, installing the Debian packages that each command lacks.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

usage() {
  cat <<'TEXT'
usage: utils/dev.sh COMMAND [ARGUMENTS]

  demo       build, profile the example in doc/example, and print the report
  build      leave optimised programs in build/bin
  test       build and run the tests; arguments go to ctest
  clients    install the outside programs that some tests compare with, and otherwise skip
  lint       clang-format, clang-tidy, and the linters for scripts
  sanitize   run the unit tests under ASan and UBSan
  tsan       run the threaded code under TSan
  python     test Python 3.9 to 3.14, or the versions given, from conda-forge
  guest      test hardware counters, modules and CPU hot-plug in an emulated Arm machine
  fleet      test opfleet against two ClickHouse shards on loopback; arguments name tests
  bench      compare speed and size with perf; arguments name sections
  stress     large jobs, kills and exhausted resources; arguments name cases
  fuzz       fuzz each parser: [SECONDS [TARGET...]]
  package    build a .deb in build/
TEXT
}

missing_packages() {
  local package
  awk -v group="$1" '$1 == group { for (i = 2; i <= NF; i++) print $i }' utils/packages.txt |
    while read -r package; do
      dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || echo "$package"
    done
}

# Installs the groups of utils/packages.txt. Where it cannot, it says what is missing and goes on,
# since the same things may have come from elsewhere.
need() {
  local group missing=() as_root=()
  command -v dpkg-query >/dev/null || return 0
  for group in "$@"; do mapfile -t -O "${#missing[@]}" missing < <(missing_packages "$group"); done
  [ "${#missing[@]}" -gt 0 ] || return 0
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  echo "Installing: ${missing[*]}" >&2
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  if ! { "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends "${missing[@]}"; } >&2; then
    echo "Could not install them. As root, run: apt-get install ${missing[*]}" >&2
  fi
}

# Debian starts the server that it installs, and again at every boot. The tests start their own.
need_clickhouse() {
  local was_missing as_root=()
  command -v dpkg-query >/dev/null || return 0
  was_missing=$(missing_packages fleet)
  need fleet
  [[ $was_missing == *clickhouse-server* && -e /etc/init.d/clickhouse-server ]] || return 0
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" update-rc.d clickhouse-server disable
  "${as_root[@]}" service clickhouse-server stop >&2 || true # it fails if none was started
}

# make_preset PRESET TARGET...
make_preset() {
  local folder=build-$1
  [ "$1" != release ] || folder=build
  cmake --preset "$1" --log-level=WARNING >/dev/null
  cmake --build "$folder" -j "$(nproc)" --target "${@:2}" >&2
}

build() {
  need build
  make_preset release utils/all libop/agent/all
}

run_tests() {
  ctest --test-dir "$1" -j "$(nproc)" --output-on-failure --no-tests=error "${@:2}"
}

# from_conda DIRECTORY PACKAGE
from_conda() {
  [ -d "$1/bin" ] || micromamba create --quiet --yes --prefix "$1" -c conda-forge "$2" >&2
}

test_pythons() {
  local version programs=
  if ! command -v micromamba >/dev/null; then
    echo "This needs micromamba, to install other versions of Python." >&2
    return 1
  fi
  [ $# -gt 0 ] || set -- 3.9 3.10 3.11 3.12 3.13 3.14
  # The tests run them as an ordinary user, who may be unable to reach the checkout.
  pythons=$(mktemp -d)
  trap 'rm -rf "$pythons"' EXIT
  chmod 755 "$pythons"
  for version in "$@"; do
    from_conda "$pythons/$version" "python=$version"
    programs+=:$pythons/$version/bin/python
  done
  need build test
  make_preset release utils/all libop/agent/all e2e_python unit_runtimes
  OPROFILE_TEST_PYTHONS=$programs build/tests/unit_runtimes --gtest_brief=1 --gtest_filter='Python*'
  # The first of each is Debian's Python, which `test` covers.
  OPROFILE_TEST_PYTHONS=$programs build/tests/e2e_python --gtest_brief=1 --gtest_filter='Python/*-*/0'
}

demo() {
  build
  mkdir -p build/demo
  cd build/demo
  PATH=$PWD/../bin:$PATH
  set -x
  gcc -O1 -g ../../doc/example/copy_array.c -o copy_array
  operf ./copy_array
  opreport -l -t 1
}

lint() {
  need build test lint
  command -v npm >/dev/null || need npm # other builds of Node.js bring their own
  git ls-files -z '*.cpp' '*.h' '*.c' | xargs -0 clang-format --dry-run --Werror
  if git grep -n GTEST_SKIP -- tests ':!tests/support/skip.cpp'; then
    echo "Skip with SKIP_UNLESS, which names the missing condition." >&2
    return 1
  fi
  git ls-files -z '*.sh' '*.bash' .ci/run | xargs -0 shellcheck
  git ls-files -z '*.py' | xargs -0 flake8 --max-line-length=100
  git ls-files -z '*.py' | xargs -0 mypy --strict --cache-dir=build/mypy
  (cd utils/lint && npm ci --no-audit --no-fund --loglevel=error && npm run --silent lint)
  make_preset release generated_sources
  python3 utils/lint/tidy.py build "$@"
}

command=${1:-}
shift || true
case $command in
  build | demo | lint) "$command" "$@" ;;
  clients) need clients "clients-$(uname -m)" ;;
  test)
    need build test
    make_preset release all
    run_tests build "$@"
    ;;
  sanitize)
    need build test
    make_preset asan unit_tests
    run_tests build-asan -L unit "$@"
    ;;
  tsan)
    need build test
    make_preset tsan utils/all libop/agent/all
    tests/stress/tsan.sh build-tsan
    ;;
  python) test_pythons "$@" ;;
  guest)
    need build guest
    tests/guest/run.sh "$@"
    ;;
  fleet)
    need build
    need_clickhouse
    make_preset release utils/all libop/agent/all fleet_simulate
    cd tests/fleet && python3 -B -m unittest -v "$@"
    ;;
  bench)
    need bench
    need_clickhouse
    ! command -v micromamba >/dev/null || from_conda "$PWD/build/conda/py-spy" py-spy
    build
    make_preset release fleet_simulate
    python3 tests/bench/bench.py "$@"
    ;;
  stress)
    need build test
    make_preset release utils/all libop/agent/all stress_replay fleet_simulate
    python3 tests/stress/stress.py "$@"
    ;;
  fuzz)
    need build test fuzz
    make_preset fuzz fuzzer
    tests/fuzz/run.sh "$@"
    ;;
  package)
    need package
    build
    (cd build && cpack -G DEB)
    ;;
  -h | --help) usage ;;
  *)
    usage >&2
    exit 1
    ;;
esac
