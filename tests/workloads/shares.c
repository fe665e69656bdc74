// Programs whose shares a sampler easily gets wrong. Each prints the share of its CPU time that one
// function had by its own clocks, in percent, and then all of that time in seconds.
// usage: shares threads|processes|spawners TASKS | alternate PERIOD_US SECONDS | service CYCLES |
//        kernel [SECONDS_IN_USER_SPACE_FIRST]
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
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
  return unused;
}

static double all_seconds(void) {
  struct rusage children;
  getrusage(RUSAGE_CHILDREN, &children);
  return seconds_by(CLOCK_PROCESS_CPUTIME_ID) +
         (double)(children.ru_utime.tv_sec + children.ru_stime.tv_sec) +
         (double)(children.ru_utime.tv_usec + children.ru_stime.tv_usec) * 1e-6;
}

static double time_long_task(unsigned steps) {
  const double before = thread_seconds();
  long_task(steps);
  return thread_seconds() - before;
}

static double calibrate(void) {
  const double seconds = time_long_task(2000000);
  steps_per_us = (unsigned)(2 / seconds) + 1;
  return seconds;
}

static void run_short_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, short_task, NULL);
  pthread_join(thread, NULL);
}

// The parent works between its children, each of which lives for less than a sampling period.
static double interleave(int tasks, int as_processes) {
  double long_seconds = calibrate();
  for (int task = 0; task < tasks; ++task) {
    long_seconds += time_long_task(200 * steps_per_us);
    if (as_processes) {
      if (fork() == 0) _exit(short_task(NULL) != NULL);
      wait(NULL);
    } else {
      run_short_thread();
    }
  }
  return long_seconds / all_seconds();
}

static pthread_barrier_t go;

static void* spawn(void* tasks) {
  pthread_barrier_wait(&go);
  for (int task = 0; task < *(int*)tasks; ++task) run_short_thread();
  return NULL;
}

// Four threads start short ones at once. It waits for SIGUSR1 before and after.
static double spawn_from_four(int tasks) {
  enum { kSpawners = 4 };
  sigset_t signals;
  int signal;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  calibrate();
  pthread_barrier_init(&go, NULL, kSpawners + 1);
  pthread_t spawners[kSpawners];
  for (int each = 0; each < kSpawners; ++each) pthread_create(&spawners[each], NULL, spawn, &tasks);
  fputs("ready\n", stderr);
  sigwait(&signals, &signal);
  const double start = all_seconds();
  pthread_barrier_wait(&go);
  double long_seconds = 0;
  for (int task = 0; task < tasks; ++task) long_seconds += time_long_task(600 * steps_per_us);
  for (int each = 0; each < kSpawners; ++each) pthread_join(spawners[each], NULL);
  const double share = long_seconds / (all_seconds() - start);
  fputs("done\n", stderr);
  sigwait(&signals, &signal);
  return share;
}

// A timer wakes it every 10 ms, for 400 us of work.
static double serve(int cycles) {
  double long_seconds = calibrate();
  struct timespec due;
  clock_gettime(CLOCK_MONOTONIC, &due);
  for (int cycle = 0; cycle < cycles; ++cycle) {
    due.tv_nsec += 10000000;
    due.tv_sec += due.tv_nsec / 1000000000;
    due.tv_nsec %= 1000000000;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    long_seconds += time_long_task(400 * steps_per_us);
  }
  return long_seconds / all_seconds();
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

static double stay_in_kernel(double user_seconds) {
  static char bytes[1 << 20];
  const int zeros = open("/dev/zero", O_RDONLY);
  first_half(seconds_by(CLOCK_MONOTONIC) + user_seconds);
  const double end = thread_seconds() + 0.3;
  while (thread_seconds() < end && read(zeros, bytes, sizeof(bytes)) > 0) {
  }
  return 0;
}

static double run(const char* mode, double first, double second) {
  if (strcmp(mode, "kernel") == 0) return stay_in_kernel(first);
  if (strcmp(mode, "alternate") == 0) return alternate(first * 1e-6, second);
  if (strcmp(mode, "spawners") == 0) return spawn_from_four((int)first);
  if (strcmp(mode, "service") == 0) return serve((int)first);
  return interleave((int)first, strcmp(mode, "processes") == 0);
}

int main(int argc, char** argv) {
  const double share = run(argv[1], argc > 2 ? atof(argv[2]) : 0, argc > 3 ? atof(argv[3]) : 0);
  printf("%f %f\n", 100 * share, all_seconds());
  return 0;
}
