// Programs whose shares a sampler easily gets wrong. Each prints the share of its CPU time that one
// function had by its own clocks, in percent. With short threads, a second share leaves out what
// their exits cost, which no event of their own can see.
// usage: shares threads|processes TASKS | alternate PERIOD_US SECONDS | kernel
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

#define BUSY(steps) \
  for (unsigned step = 0; step < (steps); ++step) __asm__ volatile("")

static unsigned steps_per_us;
static double short_seconds, share_until_exits;

static double seconds_by(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

NOINLINE void long_task(unsigned steps) {
  BUSY(steps);
}

NOINLINE void* short_task(void* unused) {
  BUSY(150 * steps_per_us);
  short_seconds += seconds_by(CLOCK_THREAD_CPUTIME_ID);
  return unused;
}

// The parent works between its children, each of which lives for less than a sampling period.
static double interleave(int tasks, int as_processes) {
  const double start = thread_seconds();
  long_task(2000000);
  double long_seconds = thread_seconds() - start;
  steps_per_us = (unsigned)(2 / long_seconds) + 1;
  for (int task = 0; task < tasks; ++task) {
    const double before = thread_seconds();
    long_task(200 * steps_per_us);
    long_seconds += thread_seconds() - before;
    if (as_processes) {
      if (fork() == 0) _exit(short_task(NULL) != NULL);
      wait(NULL);
    } else {
      pthread_t thread;
      pthread_create(&thread, NULL, short_task, NULL);
      pthread_join(thread, NULL);
    }
  }
  share_until_exits = long_seconds / (thread_seconds() + short_seconds);
  struct rusage children;
  getrusage(RUSAGE_CHILDREN, &children);
  return long_seconds / (seconds_by(CLOCK_PROCESS_CPUTIME_ID) +
                         (double)(children.ru_utime.tv_sec + children.ru_stime.tv_sec) +
                         (double)(children.ru_utime.tv_usec + children.ru_stime.tv_usec) * 1e-6);
}

NOINLINE void first_half(double until) {
  while (seconds_by(CLOCK_MONOTONIC) < until) BUSY(2000);
}

NOINLINE void second_half(double until) {
  while (seconds_by(CLOCK_MONOTONIC) < until) BUSY(2000);
}

// The two keep time by the wall clock, as a program that runs by a timer does.
static double alternate(double period, double seconds) {
  double first = 0, cpu = thread_seconds();
  const double start = cpu;
  for (double due = seconds_by(CLOCK_MONOTONIC); cpu - start < seconds; due += period) {
    if (due + period < seconds_by(CLOCK_MONOTONIC)) continue;
    first_half(due + period / 2);
    first += thread_seconds() - cpu;
    second_half(due + period);
    cpu = thread_seconds();
  }
  return first / (cpu - start);
}

static double stay_in_kernel(void) {
  static char bytes[1 << 20];
  const int zeros = open("/dev/zero", O_RDONLY);
  while (thread_seconds() < 0.3 && read(zeros, bytes, sizeof(bytes)) > 0) {
  }
  return 0;
}

int main(int argc, char** argv) {
  const double share = argc == 2   ? stay_in_kernel()
                       : argc == 3 ? interleave(atoi(argv[2]), strcmp(argv[1], "processes") == 0)
                                   : alternate(atof(argv[2]) * 1e-6, atof(argv[3]));
  printf("%f %f\n", 100 * share, 100 * share_until_exits);
  return 0;
}
