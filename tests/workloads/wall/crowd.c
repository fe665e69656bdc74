// crowd spin|sleep|ping|sync COUNT MILLISECONDS
//   spin   COUNT threads spin on one CPU. For each it prints the ID, the time on and waiting for
//          the CPU by the kernel's account, and the time from before its start to after its end.
//   sleep  COUNT threads sleep.
//   ping   Two threads on one CPU pass a byte to and fro COUNT times, working that long between.
//          It prints how long that took.
//   sync   Writes COUNT blocks through to the file "synced".
// It prints "ready" when the threads are there. Times are in nanoseconds.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static long long length_ns;
static int there[2], back[2];
static volatile unsigned sink;

static long long now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

struct life {
  pthread_t thread;
  int tid;
  long long born_ns, cpu_ns, delay_ns;
};

static void* spin(void* argument) {
  struct life* life = argument;
  FILE* account = fopen("/proc/thread-self/schedstat", "r");
  while (now(CLOCK_MONOTONIC) - life->born_ns < length_ns) {
    for (int step = 0; step < 5000; ++step) sink += step;
  }
  life->tid = gettid();
  if (account == NULL || fscanf(account, "%lld %lld", &life->cpu_ns, &life->delay_ns) != 2) abort();
  return NULL;
}

static void* doze(void* unused) {
  nanosleep(&(struct timespec){length_ns / 1000000000, length_ns % 1000000000}, NULL);
  return unused;
}

static void* echo(void* unused) {
  for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;) {
  }
  return unused;
}

static int ping(int count) {
  pthread_t thread;
  char byte = 0;
  if (pipe(there) != 0 || pipe(back) != 0) return 1;
  pthread_create(&thread, NULL, echo, NULL);
  puts("ready");
  const long long start_ns = now(CLOCK_MONOTONIC);
  while (count-- > 0) {
    if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) return 1;
    for (const long long end_ns = now(CLOCK_MONOTONIC) + length_ns;
         now(CLOCK_MONOTONIC) < end_ns;) {
    }
  }
  printf("%lld\n", now(CLOCK_MONOTONIC) - start_ns);
  return 0;
}

__attribute__((noinline)) static int write_through(int count) {
  static char block[1 << 16];
  const int file = open("synced", O_WRONLY | O_CREAT, 0600);
  while (count-- > 0) {
    if (write(file, block, sizeof(block)) < 0 || fsync(file) != 0) return 1;
  }
  return unlink("synced") != 0;
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const int count = atoi(argv[2]);
  length_ns = (long long)(atof(argv[3]) * 1e6);
  setvbuf(stdout, NULL, _IOLBF, 0);
  if (strcmp(argv[1], "sync") == 0) return write_through(count);
  const int sleeps = strcmp(argv[1], "sleep") == 0;
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  if (!sleeps) sched_setaffinity(0, sizeof(one), &one);
  if (strcmp(argv[1], "ping") == 0) return ping(count);

  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  struct life* lives = calloc((size_t)count, sizeof(*lives));
  for (struct life* life = lives; life < lives + count; ++life) {
    life->born_ns = now(CLOCK_MONOTONIC);
    if (pthread_create(&life->thread, &small, sleeps ? doze : spin, life) != 0) return 1;
  }
  puts("ready");
  for (struct life* life = lives; life < lives + count; ++life) {
    pthread_join(life->thread, NULL);
    if (sleeps) continue;
    printf("%d %lld %lld %lld\n", life->tid, life->cpu_ns, life->delay_ns,
           now(CLOCK_MONOTONIC) - life->born_ns);
  }
  return 0;
}
