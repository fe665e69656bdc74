// Programs whose shares a sampler easily gets wrong. Each prints the share of its CPU time that one
// function had by its own clocks, in percent, all of that time in seconds, and short_task's share.
// usage: shares threads|processes|spawners TASKS | alternate PERIOD_US SECONDS | service CYCLES |
//        kernel [SECONDS_IN_USER_SPACE_FIRST]
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

#define BUSY(steps) \
  for (unsigned step = 0; step < (steps); ++step) __asm__ volatile("")

// What the tasks of one kind have done so far.
struct account {
  _Atomic long long steps, ns;
};
static struct account long_tasks;
static struct account* short_tasks;  // shared with children

static double seconds_by(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

NOINLINE void long_task(unsigned steps) {
  BUSY(steps);
}

NOINLINE void short_task(unsigned steps) {
  BUSY(steps);
}

static double all_seconds(void) {
  struct rusage children;
  getrusage(RUSAGE_CHILDREN, &children);
  return seconds_by(CLOCK_PROCESS_CPUTIME_ID) +
         (double)(children.ru_utime.tv_sec + children.ru_stime.tv_sec) +
         (double)(children.ru_utime.tv_usec + children.ru_stime.tv_usec) * 1e-6;
}

// The steps follow the speed so far, since a virtual CPU's halves and doubles with its neighbours'
// work. A task that ended by the clock would hide what its own samples cost.
static void run_task(void (*task)(unsigned), struct account* account, long long length_us) {
  const double steps_per_ns = ((double)account->steps + 1e5) / ((double)account->ns + 1e5);
  const unsigned steps = (unsigned)((double)length_us * 1e3 * steps_per_ns);
  const double before = thread_seconds();
  task(steps);
  account->ns += (long long)((thread_seconds() - before) * 1e9);
  account->steps += steps;
}

static double seconds_of(const struct account* account) {
  return (double)account->ns * 1e-9;
}

// Its length varies by a sampling period. Turns of one length, if that is near a multiple of the
// period, are all sampled at nearly the same point.
static void run_long_task(int mean_us) {
  run_task(long_task, &long_tasks, mean_us - 120 + lrand48() % 241);
}

static void* run_short_task(void* unused) {
  run_task(short_task, short_tasks, 150);
  return unused;
}

static void run_short_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, run_short_task, NULL);
  pthread_join(thread, NULL);
}

// The parent works between its children, each of which lives for less than a sampling period.
static double interleave(int tasks, int as_processes) {
  for (int task = 0; task < tasks; ++task) {
    run_long_task(200);
    if (as_processes) {
      if (fork() == 0) _exit(run_short_task(NULL) != NULL);
      wait(NULL);
    } else {
      run_short_thread();
    }
  }
  return seconds_of(&long_tasks) / all_seconds();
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
  pthread_barrier_init(&go, NULL, kSpawners + 1);
  pthread_t spawners[kSpawners];
  for (int each = 0; each < kSpawners; ++each) pthread_create(&spawners[each], NULL, spawn, &tasks);
  fputs("ready\n", stderr);
  sigwait(&signals, &signal);
  const double start = all_seconds();
  pthread_barrier_wait(&go);
  for (int task = 0; task < tasks; ++task) run_long_task(600);
  for (int each = 0; each < kSpawners; ++each) pthread_join(spawners[each], NULL);
  const double share = seconds_of(&long_tasks) / (all_seconds() - start);
  fputs("done\n", stderr);
  sigwait(&signals, &signal);
  return share;
}

// A timer wakes it every 10 ms, for 400 us of work.
static double serve(int cycles) {
  struct timespec due;
  clock_gettime(CLOCK_MONOTONIC, &due);
  for (int cycle = 0; cycle < cycles; ++cycle) {
    due.tv_nsec += 10000000;
    due.tv_sec += due.tv_nsec / 1000000000;
    due.tv_nsec %= 1000000000;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    run_task(long_task, &long_tasks, 400);
  }
  return seconds_of(&long_tasks) / all_seconds();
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
  short_tasks =
      mmap(NULL, sizeof(*short_tasks), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const double share = run(argv[1], argc > 2 ? atof(argv[2]) : 0, argc > 3 ? atof(argv[3]) : 0);
  const double seconds = all_seconds();
  printf("%f %f %f\n", 100 * share, seconds, 100 * seconds_of(short_tasks) / seconds);
  return 0;
}
