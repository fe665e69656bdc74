// Has one function for each kind of cost, and prints what it spent there, as lines of
// "EVENT FUNCTION AMOUNT", after one with its pid. Times are in nanoseconds.
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

enum { kFaults = 2100, kTicks = 1234 };
enum { kChurned = 600, kChurnedSize = 10000, kKept = 7, kKeptSize = 5000, kSpikeSize = 3000000 };

static void* volatile block;

static double nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

NOINLINE double burn(void) {
  const double start = thread_seconds();
  SPIN(0.1);
  return (thread_seconds() - start) * 1e9;
}

NOINLINE double nap(void) {
  const double start = nanoseconds();
  usleep(300000);
  return nanoseconds() - start;
}

NOINLINE void touch(char* page) {
  for (int i = 0; i < kFaults; ++i) {
    *(volatile char*)page = 1;
    madvise(page, 1, MADV_DONTNEED);
  }
}

NOINLINE void churn(void) {
  for (int i = 0; i < kChurned; ++i) free(block = malloc(kChurnedSize));
}

NOINLINE void keep(void) {
  for (int i = 0; i < kKept; ++i) block = malloc(kKeptSize);
}

NOINLINE void spike(void) {
  free(block = malloc(kSpikeSize));
}

// One instruction each, so they run as many lines as they have calls.
NOINLINE void tick(void) {}
NOINLINE void never(void) {}

int main(void) {
  // Each CPU would keep a part of an event's period to itself.
  cpu_set_t here;
  CPU_ZERO(&here);
  CPU_SET(sched_getcpu(), &here);
  sched_setaffinity(0, sizeof here, &here);

  printf("%d\n", getpid());
  touch(mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  printf("PAGE_FAULTS touch %d\n", kFaults);
  churn();
  printf("ALLOCATED_BYTES churn %d\nALLOCATIONS churn %d\n", kChurned * kChurnedSize, kChurned);
  spike();
  printf("PEAK_BYTES spike %d\n", kSpikeSize);
  printf("CPU_CLOCK burn %.0f\n", burn());
  printf("WALL_CLOCK nap %.0f\n", nap());
  keep();
  printf("UNFREED_BYTES keep %d\nUNFREED_BLOCKS keep %d\n", kKept * kKeptSize, kKept);
  for (int i = 0; i < kTicks; ++i) tick();
  printf("CALLS tick %d\nLINES tick %d\n", kTicks, kTicks);
  return 0;
}
