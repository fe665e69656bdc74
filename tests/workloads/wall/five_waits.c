// five_waits MICROSECONDS ROUNDS
// Computes, sleeps, reads a slow pipe, fights for a mutex and waits for a child, each for that long
// in every round. Prints for each, and for the main thread's whole life, the nanoseconds that it
// ran, waited for a CPU and was blocked.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, noclone))
#define STEPS 6

struct clocks {
  long long elapsed, running, runnable;
};

pthread_mutex_t contested = PTHREAD_MUTEX_INITIALIZER;
static int requests[2], replies[2], schedstat;
static long long length_ns;
static pid_t child;
static volatile unsigned sink;

static long long now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static long long run_delay(void) {
  char text[96] = "";
  long long ran = 0, delay = 0;
  if (pread(schedstat, text, sizeof(text) - 1, 0) > 0) sscanf(text, "%lld %lld", &ran, &delay);
  return delay;
}

// Being preempted between the readings would put that time in the wrong state.
static struct clocks read_clocks(void) {
  for (;;) {
    const long long delay = run_delay();
    const struct clocks clocks = {now(CLOCK_MONOTONIC), now(CLOCK_THREAD_CPUTIME_ID), delay};
    if (run_delay() == delay) return clocks;
  }
}

static void pass_time(void) {
  const struct timespec length = {length_ns / 1000000000, length_ns % 1000000000};
  if (nanosleep(&length, NULL) != 0) abort();
}

static void ask(char request) {
  if (write(requests[1], &request, 1) != 1) abort();
}

static void* helper(void* unused) {
  for (char request; read(requests[0], &request, 1) == 1;) {
    if (request == 'p') pthread_mutex_lock(&contested);
    pass_time();
    if (request == 'm') pthread_mutex_unlock(&contested);
    if (request == 'p' && write(replies[1], &request, 1) != 1) abort();
  }
  return unused;
}

FRAME static void compute(void) {
  for (const long long end = now(CLOCK_MONOTONIC) + length_ns; now(CLOCK_MONOTONIC) < end;) {
    for (int step = 0; step < 500; ++step) sink += step;
  }
}

FRAME static void nap(void) {
  pass_time();
  ++sink;
}

FRAME static void read_pipe(void) {
  char reply;
  ask('p');
  if (read(replies[0], &reply, 1) != 1) abort();
}

FRAME static void fight(void) {
  ask('m');
  pthread_mutex_lock(&contested);
  pthread_mutex_unlock(&contested);
  ++sink;
}

// A step of its own. Time that a hypervisor takes from a running thread is in none of its clocks,
// and would pass for the wait's.
FRAME static void start_child(void) {
  child = fork();
  if (child == 0) {
    pass_time();
    _exit(0);
  }
}

FRAME static void await_child(void) {
  if (waitpid(child, NULL, 0) != child) abort();
}

static void print(const char* name, struct clocks sum) {
  printf("%s %lld %lld %lld\n", name, sum.running, sum.runnable,
         sum.elapsed - sum.running - sum.runnable);
}

static void add(struct clocks* sum, struct clocks from, struct clocks to) {
  sum->elapsed += to.elapsed - from.elapsed;
  sum->running += to.running - from.running;
  sum->runnable += to.runnable - from.runnable;
}

int main(int argc, char** argv) {
  static const char* const names[] = {"compute", "nap",         "read_pipe",
                                      "fight",   "start_child", "await_child"};
  void (*volatile const steps[])(void) = {compute, nap, read_pipe, fight, start_child, await_child};
  struct clocks sums[STEPS] = {{0}}, whole = {0};
  if (argc != 3 || pipe(requests) != 0 || pipe(replies) != 0) return 2;
  length_ns = atoll(argv[1]) * 1000;
  schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
  const struct clocks first = read_clocks();
  pthread_t thread;
  pthread_create(&thread, NULL, helper, NULL);
  struct clocks last = read_clocks();
  for (int round = atoi(argv[2]); round > 0; --round) {
    for (int step = 0; step < STEPS; ++step) {
      steps[step]();
      const struct clocks next = read_clocks();
      add(&sums[step], last, next);
      last = next;
    }
  }
  add(&whole, first, last);
  for (int step = 0; step < STEPS; ++step) print(names[step], sums[step]);
  print("main", whole);
  printf("tid %d 0 0\n", gettid());
  return 0;
}
