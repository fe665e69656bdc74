// Spends its time where unwind tables are often missing. The argument says where.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

static char text[1 << 18];
static char child_stack[1 << 16] __attribute__((aligned(16)));
static const char* volatile wanted = "xyz";
static volatile size_t sink;

NOINLINE void search(void) {
  sink = strcspn(text, wanted);
}

NOINLINE void* searcher(void* unused) {
  memset(text, 'a', sizeof text - 1);
  for (const double end = thread_seconds() + 0.2; thread_seconds() < end;) search();
  return unused;
}

static int do_nothing(void* unused) {
  return unused != NULL;
}

NOINLINE void launch(const char* how) {
  char* arguments[] = {"missing", NULL};
  pid_t child = 0;
  if (strcmp(how, "clone") == 0) {
    child = clone(do_nothing, child_stack + sizeof child_stack, SIGCHLD, NULL);
  } else if (strcmp(how, "spawn") == 0) {
    posix_spawn(&child, "./missing", NULL, NULL, arguments, NULL);
  } else if ((child = vfork()) == 0) {
    _exit(0);
  }
  if (child > 0) waitpid(child, NULL, 0);
}

int main(int count, char** arguments) {
  pthread_t thread;
  if (count < 2 || strcmp(arguments[1], "library") == 0) {
    searcher(NULL);
  } else if (strcmp(arguments[1], "thread") == 0) {
    pthread_create(&thread, NULL, searcher, NULL);
    pthread_join(thread, NULL);
  } else {
    // Page tables to copy make the parent's side of clone the costly one.
    mmap(NULL, 16 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    for (const double end = thread_seconds() + 0.05; thread_seconds() < end;) launch(arguments[1]);
  }
  exit(0);
}
