// Calls fib(20), which makes 21,891 calls, in the way that its argument names.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

int fib(int n) {
  return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

void* in_thread(void* unused) {
  fib(20);
  return unused;
}

// Five times in all: here, in two threads, in a fork and in a new program.
static void family(char* program) {
  pthread_t threads[2];
  for (int i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, in_thread, NULL);
  if (fork() == 0) _exit(fib(20) == 0);
  pid_t child;
  posix_spawn(&child, program, NULL, NULL, (char*[]){program, NULL}, environ);
  fib(20);
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
  while (wait(NULL) > 0) {
  }
}

static void await_signal(const char* announcement) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  puts(announcement);
  fflush(stdout);
  sigwait(&signals, &(int){0});
}

static int has_traps(void) {
  static const unsigned char kTrap[] = {
#ifdef __aarch64__
      0xa0, 0x00, 0x20, 0xd4
#else
      0xcc
#endif
  };
  return memmem((const void*)fib, 12, kTrap, sizeof(kTrap)) != NULL;
}

// The end of a child, which nobody has asked to hear of, must not end the wait.
static int wait_past_ignored_signal(void) {
  int ends[2];
  if (pipe(ends) != 0) return 1;
  const int poller = epoll_create1(0);
  struct epoll_event event = {.events = EPOLLIN};
  epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event);
  for (int i = 1; i <= 2; ++i) {
    if (fork() != 0) continue;
    usleep(i * 150000);
    _exit(i == 2 && write(ends[1], "x", 1) != 1);
  }
  return epoll_wait(poller, &event, 1, -1) != 1;
}

// A child that stops is seen to stop, and stays so until it is continued.
static int stop_and_continue(void) {
  const pid_t child = fork();
  if (child == 0) _exit(raise(SIGSTOP) + 7);
  int status = 0;
  if (waitpid(child, &status, WUNTRACED) != child || !WIFSTOPPED(status)) return 1;
  usleep(100000);
  if (waitpid(child, &status, WNOHANG) != 0) return 2;
  kill(child, SIGCONT);
  return waitpid(child, &status, 0) != child || WEXITSTATUS(status) != 7;
}

// The child's probes go while this process, whose main thread has ended, still needs its own.
static void* outlive(void* main_thread) {
  pthread_join((pthread_t)main_thread, NULL);
  if (fork() == 0) _exit(0);
  wait(NULL);
  usleep(300000);
  return in_thread(NULL);
}

static void* start_again(void* program) {
  execl(program, program, NULL);
  _exit(1);
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "";
  if (strcmp(mode, "signals") == 0) return wait_past_ignored_signal() || stop_and_continue();
  if (strcmp(mode, "leaderless") == 0) {
    pthread_t thread;
    pthread_create(&thread, NULL, outlive, (void*)pthread_self());
    pthread_exit(NULL);
  }
  if (strcmp(mode, "exec") == 0) {
    pthread_t thread;
    pthread_create(&thread, NULL, start_again, argv[0]);
    pthread_join(thread, NULL);
  }
  if (strncmp(mode, "wait", 4) == 0) await_signal("ready");
  if (strstr(mode, "family") != NULL) {
    family(argv[0]);
  } else if (fib(20) != 6765) {
    return 1;
  }
  if (strcmp(mode, "wait-twice") == 0) await_signal("called");
  printf("traps: %d\n", has_traps());
  return 0;
}
