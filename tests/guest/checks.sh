# shellcheck shell=dash
# usage: checks.sh MACHINE
# Runs in the guest, as root. Prints "ok NAME" or "FAIL NAME" and the evidence for each check.

# check NAME FUNCTION: any command that fails inside the function fails the check.
check() {
  local directory
  directory=$(mktemp -d)
  chmod 777 "$directory"
  (
    set -e
    cd "$directory"
    "$2"
  ) >/tmp/evidence 2>&1
  # shellcheck disable=SC2181  # As a condition, the subshell would ignore set -e.
  if [ $? -eq 0 ]; then
    echo "ok   $1$(sed -n 's/^measured /; /p' /tmp/evidence | tr -d '\n')"
  else
    echo "FAIL $1"
    sed 's/^/    /' /tmp/evidence | tail -n 40
  fi
}

# near WHAT VALUE EXPECTED TOLERANCE
near() {
  echo "measured $1 $2"
  awk -v value="$2" -v expected="$3" -v tolerance="$4" \
    'BEGIN { exit !(value != "" && value >= expected - tolerance && value <= expected + tolerance) }'
}

# shows PATTERN COMMAND...: the command succeeds, and prints a match.
shows() {
  local pattern="$1"
  shift
  "$@" >output 2>&1 || { cat output && return 1; }
  cat output
  grep -qE -e "$pattern" output
}

# refuses PATTERN COMMAND...: the command fails, and prints a match.
refuses() {
  local pattern="$1"
  shift
  if "$@" >output 2>&1; then cat output && return 1; fi
  cat output
  grep -qE -e "$pattern" output
}

as_user() {
  su user -c "$*"
}

# The shares of heavy() and light() in the report of a session of `shares`.
split_is_75_25() {
  opreport -l /bin/shares | tee report
  near heavy "$(awk '$NF == "heavy" { print $2 }' report)" 75 1
  near light "$(awk '$NF == "light" { print $2 }' report)" 25 1
}

loop_instructions=200000005

counts_instructions() {
  ocount -b -e INST_RETIRED:0:0:1,cycles:u loop | tee counts
  near instructions "$(awk -F, '/^INST_RETIRED/ { print $2 }' counts)" $loop_instructions 200000
  near cycles "$(awk -F, '/^CYCLES/ { print $2 }' counts)" $loop_instructions 200000
  shows '\(actual\)' ocount -e INST_RETIRED loop
}

scales_multiplexed_counts() {
  # Ten spellings of two events, on seven counters.
  local events=r8:u,r08:u,r008:u,r11:u,r011:u,r0011:u,instructions:u,cycles:u
  events=$events,INST_RETIRED:u,CPU_CYCLES:u
  shows '\(scaled\)' ocount -e $events loop
  ocount -b -e $events loop | grep , | tee counts
  [ "$(wc -l <counts)" -eq 10 ]
  near least "$(cut -d, -f2 counts | sort -n | head -n 1)" $loop_instructions 2000000
  near most "$(cut -d, -f2 counts | sort -n | tail -n 1)" $loop_instructions 2000000
}

derives_instructions_per_cycle() {
  ocount --detailed loop | tee counts
  near IPC "$(awk '/instructions per cycle/ { print $1 }' counts)" 1 0.01
}

refuses_missing_counter() {
  refuses 'cannot count L1D_MISSES.*CPU_CLOCK' ocount -e L1D_MISSES loop
  # The emulated core lacks L1D_CACHE_REFILL, whose code the hardware would take and count as 0.
  refuses 'cannot count r03.*does not have it' ocount -e r03 loop
  refuses 'cannot sample L1D_CACHE_REFILL.*does not have it' operf -e L1D_CACHE_REFILL loop
  ophelp >listing
  grep '^CPU_CYCLES:' listing
  [ "$(grep -c '^L1D_MISSES:' listing)" -eq 0 ]
}

counts_sysfs_events_and_tracepoints() {
  ocount -b -e armv8_pmuv3/inst_retired/:u,sched:sched_process_fork sh -c 'loop; loop; :' | tee counts
  near sysfs "$(awk -F, '/^armv8/ { print $2 }' counts)" $((2 * loop_instructions)) 400000
  near forks "$(awk -F, '/^sched/ { print $2 }' counts)" 2 0
}

recognises_cpu() {
  shows '^ARM Cortex-A57$' ophelp -r
  shows '^CPU_CYCLES:100000:0:1:1$' ophelp -d
  shows '^CPU_CYCLES:' opcontrol --list-events
}

encodes_every_arm_table() {
  local type
  # libpfm4 has the 32-bit cores only in its 32-bit build.
  awk '$1 == "cpu" && $2 !~ /generic|armv7/ { print $2 }' /events/arm.events >types
  while read -r type; do
    # A core that this libpfm4 does not know yet has the portable events alone.
    if ophelp -c "$type" | grep -q 'a newer one'; then continue; fi
    shows 'config=0x11 ' ophelp -c "$type" --encode CPU_CYCLES
    [ "$(ophelp -c "$type" | grep -c '(counter: ')" -gt 35 ]
  done <types
  shows 'config=0x3 ' ophelp -c arm/armv8-neoverse-n1 --encode L1D_CACHE_REFILL
  echo "measured $(wc -l <types) tables"
}

operf_reads_split() {
  operf -e CPU_CYCLES:100000 shares
  split_is_75_25
  grep '^Counted CPU_CYCLES events' report
}

operf_defaults_to_cycles() {
  shows 'has no precise mode here' operf --precise shares
  shows '^Counted (CPU_)?CYCLES events' opreport
  split_is_75_25
}

opcontrol_reads_split() {
  opcontrol --init
  opcontrol --setup --no-vmlinux --event=CPU_CYCLES:100000
  opcontrol --start
  shares
  opcontrol --shutdown
  split_is_75_25
}

operf_gives_whole_stacks() {
  operf -g -e CPU_CYCLES:500000:0:0:1 shares
  opreport --format=folded | tee stacks
  near "whole stacks" "$(awk '/heavy|light/ { all += $NF }
    /_start;.*main;outer;inner;(heavy|light) / { whole += $NF }
    END { if (all > 350) print 100 * whole / all }' stacks)" 100 0
}

# waited PATTERN: the milliseconds of the matching lines of the folded stacks in `stacks`.
waited() {
  awk -v pattern="$1" '$0 ~ pattern { ns += $NF } END { print ns / 1e6 }' stacks
}

wall_finds_waits() {
  local record
  sysctl -w kernel.perf_event_paranoid=2
  for record in as_user command; do
    rm -rf oprofile_data
    $record operf --wall five_waits 100000 2
    opreport --format=folded --show-idle | tee stacks
    near sleep "$(waited '_start;.*main;nap;.*blocked: sleep')" 200 15
    near pipe "$(waited '_start;.*main;read_pipe;.*blocked: pipe')" 200 15
    near lock "$(waited '_start;.*main;fight;.*pthread_mutex_lock.*blocked: lock')" 200 15
    near child "$(waited '_start;.*main;await_child;.*blocked: child')" 200 15
  done
  grep -q 'el0_svc.*blocked: pipe' stacks
}

wall_keeps_times_under_yama() {
  sysctl -w kernel.perf_event_paranoid=2 kernel.yama.ptrace_scope=1
  as_user stuck >ready &
  until grep -q ready ready; do sleep 1; done
  local pid
  pid=$(pidof stuck | tr ' ' '\n' | sort -n | head -n 1)
  shows 'ptrace_scope=0' as_user operf --wall --duration=1 --pid="$pid"
  sysctl -w kernel.yama.ptrace_scope=0
  kill "$pid"
  opreport --format=folded --show-idle thread:in_pipe | tee stacks
  near pipe "$(waited 'unknown.*blocked: pipe')" 1000 50
}

names_module_samples() {
  local module
  for module in af_alg algif_hash sha3_generic; do insmod /modules/$module.ko; done
  operf -e CPU_CYCLES:100000 /bin/hash
  # The names must have been saved with the session.
  rmmod sha3_generic
  opreport -l | tee report
  grep -E '^[0-9]' report | head -n 1 | grep -E ' sha3_generic.* keccakf'
  [ "$(grep -c ' [$]x' report)" -eq 0 ]
}

daemon_names_module_loaded_later() {
  opcontrol --reset
  opcontrol --setup --vmlinux=/proc/kallsyms --event=CPU_CYCLES:100000
  opcontrol --start
  # So that the daemon has read the kernel's symbols before the module comes.
  shares
  opcontrol --dump
  insmod /modules/sha3_generic.ko
  /bin/hash
  opcontrol --shutdown
  rmmod sha3_generic
  shows ' sha3_generic.* keccakf' opreport -l
}

system_wide_stacks_join_kernel_and_user() {
  insmod /modules/sha3_generic.ko
  operf -s -g -e CPU_CYCLES:500000 &
  sleep 2
  /bin/hash
  kill -INT $!
  wait $!
  shows '^hash;_start;.*main;.*;el0_svc;.*;keccakf' opreport --format=folded /bin/hash
}

advises_on_paranoia() {
  local advice='perf_event_paranoid is 3.*sysctl kernel.perf_event_paranoid=2'
  sysctl -w kernel.perf_event_paranoid=3
  refuses "$advice" as_user operf shares
  refuses "$advice" as_user ocount loop
  refuses "$advice" as_user op-check-perfevents -v
  # And the advice works.
  sysctl -w kernel.perf_event_paranoid=2
  as_user op-check-perfevents
  shows 'CPU_CYCLES +200,0' as_user ocount loop
  as_user operf -e CPU_CYCLES:100000 shares
  split_is_75_25
}

counts_calls_with_breakpoints() {
  sysctl -w kernel.perf_event_paranoid=2
  as_user operf --calls=fib:fib fib
  near calls "$(opreport -l event:CALLS | awk '$NF == "fib" { print $1 }')" 5919 0
  shows '^ +5916 .* fib$' opreport -c event:CALLS
  refuses 'only [0-9]+ breakpoints' as_user operf --calls=libc:str[cl]* fib
}

set_cpu1_online() {
  echo "$1" >/sys/devices/system/cpu/cpu1/online
}

# Without exact counts, ask only that most of the 2,000 samples are there.
has_samples_from_cpu1() {
  opreport -l cpu:1 /bin/shares | tee report
  near samples "$(awk '$NF == "heavy" || $NF == "light" { all += $1 } END { print all }' report)" \
    2000 1000
}

daemon_samples_cpu_that_returns() {
  opcontrol --setup --no-vmlinux --event=CPU_CYCLES:100000
  opcontrol --start
  set_cpu1_online 0
  sleep 2
  set_cpu1_online 1
  sleep 2
  taskset 2 shares
  opcontrol --shutdown
  has_samples_from_cpu1
}

operf_samples_cpu_that_was_offline() {
  set_cpu1_online 0
  refuses 'CPU 1 is offline' ocount -C 1
  operf -s -e CPU_CYCLES:100000 &
  sleep 2
  set_cpu1_online 1
  sleep 2
  taskset 2 shares
  kill -INT $!
  wait $!
  has_samples_from_cpu1
}

knows_that_cpu_is_unknown() {
  shows '^ARM generic$' ophelp -r
  ocount -b -e INSTRUCTIONS:u loop | tee counts
  near instructions "$(awk -F, '/^INSTRUCTIONS/ { print $2 }' counts)" $loop_instructions 200000
}

# heap_amounts METRIC: a line "FUNCTION AMOUNT" for each function that called the allocator.
heap_amounts() {
  opreport --format=folded "event:$1" | sed 's/.*;//' |
    awk '{ sum[$1] += $NF } END { for (name in sum) print name, sum[name] }' | sort
}

heap_equals_own_accounts() {
  local metric column=2
  operf --heap=1 accounted >accounts
  for metric in ALLOCATED_BYTES ALLOCATIONS PEAK_BYTES UNFREED_BYTES; do
    awk -v column=$column '$column != 0 { print $1, $column }' accounts | sort >expected
    heap_amounts $metric | grep ^use_ | diff expected -
    column=$((column + 1))
  done
  shows ';main;use_malloc ' opreport --format=folded event:ALLOCATIONS
  operf --heap=1 --exit-status awkward everywhere
  heap_amounts UNFREED_BYTES | tee unfreed
  grep -qx 'in_coroutine 2000' unfreed
  grep -qx 'on_small_stack 1000' unfreed
}

case $1 in
  exact)
    check "the CPU is recognised" recognises_cpu
    check "every Arm table encodes" encodes_every_arm_table
    check "ocount counts a known loop within 0.1%" counts_instructions
    check "multiplexed counts are within 1%" scales_multiplexed_counts
    check "ocount --detailed derives instructions per cycle" derives_instructions_per_cycle
    check "sysfs events and tracepoints count" counts_sysfs_events_and_tracepoints
    check "an event that the PMU lacks is refused and not listed" refuses_missing_counter
    check "operf on CPU_CYCLES reads 75:25 within 1 point" operf_reads_split
    check "an opcontrol session reads 75:25 within 1 point" opcontrol_reads_split
    check "operf -g gives whole stacks" operf_gives_whole_stacks
    check "operf --heap=1 equals a program's own accounts" heap_equals_own_accounts
    check "a loaded module's samples have names" names_module_samples
    check "the daemon names a module that is loaded later" daemon_names_module_loaded_later
    check "system-wide stacks join the kernel's to the user's" system_wide_stacks_join_kernel_and_user
    check "operf --wall gives whole stacks of sleepers" wall_finds_waits
    check "under Yama operf --wall keeps times and names the remedy" wall_keeps_times_under_yama
    check "perf_event_paranoid=3 gives a user advice that works" advises_on_paranoia
    check "operf --calls counts exactly with Arm's breakpoints" counts_calls_with_breakpoints
    ;;
  hotplug)
    check "the daemon samples a CPU that returns online" daemon_samples_cpu_that_returns
    check "operf samples a CPU that was offline at its start" operf_samples_cpu_that_was_offline
    ;;
  unknown)
    check "an unknown CPU counts portable events" knows_that_cpu_is_unknown
    check "an unknown CPU profiles on cycles" operf_defaults_to_cycles
    ;;
esac
