// Prints the CPU time of one call of target(), in nanoseconds. With an argument it first puts a
// uprobe on that function which does nothing, not even write a record.
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

extern char __executable_start[];

__attribute__((noipa, optimize("O0"))) int target(int n) {
  return n + 1;
}

static int set_empty_probe(void) {
  struct perf_event_attr attr = {.size = sizeof(attr)};
  FILE* type = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
  if (type == NULL || fscanf(type, "%u", &attr.type) != 1) return 0;
  attr.uprobe_path = (uintptr_t) "/proc/self/exe";
  attr.probe_offset = (uintptr_t)target - (uintptr_t)__executable_start;
  return syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) >= 0;
}

static double cpu_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e9 + now.tv_nsec;
}

int main(int argc, char** argv) {
  enum { kCalls = 100000 };
  if (argc > 1 && !set_empty_probe()) {
    perror(argv[1]);
    return 1;
  }
  const double start = cpu_ns();
  for (int i = 0; i < kCalls; ++i) target(i);
  printf("%f\n", (cpu_ns() - start) / kCalls);
  return 0;
}
