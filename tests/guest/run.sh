#!/bin/bash
# usage: run.sh [MACHINE...]
# Cross-builds the tools for AArch64 and runs checks.sh on emulated machines that have a PMU and no
# network. It needs no privilege. The machines are exact, hotplug and unknown.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
source_dir=$(realpath "$here/../..")
work=$source_dir/build-guest
sysroot=$work/sysroot
root=$work/root
read -ra tools <<<"${GUEST_TOOLS:-ocount ophelp op-check-perfevents operf opreport opcontrol oprofiled}"

build_tools() {
  # Emulation is slow enough to need some optimisation, and -O1 compiles much faster than -O2.
  cmake -S "$source_dir" -B "$work/build" -G Ninja --toolchain "$here/aarch64.cmake" \
    -DCMAKE_SYSROOT="$sysroot" -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="-O1 -Wno-psabi" \
    -DCMAKE_UNITY_BUILD=ON -DBUILD_TESTING=OFF -DCMAKE_SKIP_RPATH=ON \
    -DProtobuf_PROTOC_EXECUTABLE="$(command -v protoc)" >"$work/configure.log"
  cmake --build "$work/build" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
    --target opheap op-find-probes "${tools[@]}"
}

copy_library() {
  [[ -e $root/lib/$1 ]] && return
  cp -L "$(find "$sysroot"/{,usr/}lib/aarch64-linux-gnu -maxdepth 1 -name "$1" -print -quit)" \
    "$root/lib/$1"
  copy_libraries_of "$root/lib/$1"
}

copy_libraries_of() {
  local name
  for name in $(readelf -d "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
    copy_library "$name"
  done
}

make_initramfs() {
  local name
  rm -rf "$root"
  mkdir -p "$root"/{bin,lib,dev,proc,sys,tmp,etc,root,var/lib,run,modules,events}
  cp "$(find "$sysroot"/{,usr/}bin -name busybox -print -quit)" "$root/bin/"
  for name in "${tools[@]}"; do
    cp "$work/build/bin/$name" "$root/bin/"
    copy_libraries_of "$root/bin/$name"
  done
  install -D -t "$root/lib/oprofile" "$work/build/lib/oprofile/op-find-probes"
  copy_libraries_of "$root/lib/oprofile/op-find-probes"
  copy_library libpfm.so.4
  aarch64-linux-gnu-gcc -nostdlib -static "$here/workloads/loop.S" -o "$root/bin/loop"
  for name in shares fib hash; do
    aarch64-linux-gnu-gcc -O2 -fomit-frame-pointer "$here/workloads/$name.c" -o "$root/bin/$name"
  done
  for name in five_waits stuck; do
    aarch64-linux-gnu-gcc -O2 -pthread "$here/../workloads/wall/$name.c" -o "$root/bin/$name"
  done
  install -D "$work/build/lib/oprofile/libopheap.so" -t "$root/lib/oprofile"
  for name in accounted awkward; do
    aarch64-linux-gnu-g++ -O2 -pthread "$source_dir/tests/workloads/heap/$name.cpp" \
      -Wl,-z,now -o "$root/bin/$name"
  done
  for name in af_alg algif_hash sha3_generic; do
    find "$sysroot" -name "$name.ko" -exec cp {} "$root/modules/" \;
  done
  cp "$source_dir/events/arm.events" "$root/events/"
  cp "$here/checks.sh" "$root/"
  install -m 755 "$here/init" "$root/"
  chmod -R a+rX "$root"
  (cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initramfs"
}

# QEMU's exit status says nothing, so the guest's own last line is the proof that it finished.
boot() {
  local machine=$1 log=$work/$1.log options
  case $machine in
    # With one CPU and -icount, a cycle is an instruction and every count is exact.
    exact) options=(-cpu cortex-a57 -smp 1) ;;
    hotplug) options=(-cpu neoverse-n1 -smp 2) ;;
    unknown) options=(-cpu "max,pauth-impdef=on" -smp 1) ;;
    *) echo "unknown machine $machine" >&2 && exit 2 ;;
  esac
  timeout 600 qemu-system-aarch64 -M virt -accel tcg,thread=single "${options[@]}" -m 768 \
    -icount shift=0,sleep=off -nic none -display none -monitor none -serial stdio -no-reboot \
    -kernel "$(find "$sysroot/boot" -name 'vmlinuz-*' -print -quit)" -initrd "$work/initramfs" \
    -append "console=ttyAMA0 quiet panic=-1 machine=$machine" </dev/null | tr -d '\r' >"$log" || true
  grep -q '^guest finished' "$log" || echo "FAIL the $machine machine did not finish" >>"$log"
  grep -E '^(ok|FAIL|    )' "$log"
}

mkdir -p "$work"
"$here/fetch_sysroot.sh" "$work"
build_tools
make_initramfs
(($#)) || set -- exact hotplug unknown
for machine in "$@"; do
  boot "$machine"
done | tee "$work/results"

failed=$(grep -c '^FAIL' "$work/results" || true)
echo "$(grep -c '^ok' "$work/results") passed, $failed failed"
((failed == 0))
