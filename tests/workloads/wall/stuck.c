// stuck [undumpable]
// Leaves a thread waiting for ever in each way, named after its function, and prints "ready".
// It aborts if any of those calls returns, as one that was interrupted would.
#define _GNU_SOURCE
#include <alloca.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t second = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t news = PTHREAD_COND_INITIALIZER;
static struct {
  char padding[64];
  pthread_mutex_t lock;
} cache;
static pthread_mutex_t retaken = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t answer = PTHREAD_COND_INITIALIZER;
static sem_t tokens;
static pthread_barrier_t meeting, both_locked;
static pthread_mutex_t* on_heap;
static pthread_t main_thread;
static int pipe_ends[2], sockets[2];
static volatile char* missing_page;
static volatile int sink;

#define WAITER(name, ...)        \
  FRAME static void name(void) { \
    __VA_ARGS__;                 \
    ++sink;                      \
  }

static void lock_in_turn(pthread_mutex_t* own, pthread_mutex_t* other) {
  pthread_mutex_lock(own);
  pthread_barrier_wait(&both_locked);
  pthread_mutex_lock(other);
}

FRAME static void descend(int depth) {
  volatile char room[1024];
  room[0] = 0;
  if (depth > 0) descend(depth - 1);
  if (depth == 0) sleep(1000);
  sink += room[0];
}

static pid_t start_child(void) {
  const pid_t child = fork();
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  pause();
  _exit(0);
}

static void* answer_and_keep_lock(void* unused) {
  pthread_mutex_lock(&retaken);
  pthread_cond_signal(&answer);
  return unused;
}

static void await_answer(void) {
  pthread_t thread;
  pthread_mutex_lock(&retaken);
  pthread_create(&thread, NULL, answer_and_keep_lock, NULL);
  pthread_cond_wait(&answer, &retaken);
}

WAITER(one_way, lock_in_turn(&first, &second))
WAITER(other_way, lock_in_turn(&second, &first))
WAITER(in_member, pthread_mutex_lock(&cache.lock))
WAITER(in_heap, pthread_mutex_lock(on_heap))
WAITER(in_heap_too, pthread_mutex_lock(on_heap))
WAITER(in_reader, pthread_rwlock_rdlock(&table))
WAITER(in_writer, pthread_rwlock_wrlock(&table))
WAITER(in_condition, pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER; pthread_mutex_lock(&own);
       pthread_cond_wait(&news, &own))
WAITER(in_retaking, await_answer())
WAITER(in_semaphore, sem_wait(&tokens))
WAITER(in_barrier, pthread_barrier_wait(&meeting))
WAITER(in_join, pthread_join(main_thread, NULL))
WAITER(in_sleep, sleep(1000))
WAITER(in_pipe, char byte; sink = (int)read(pipe_ends[0], &byte, 1))
WAITER(in_socket, char byte; sink = (int)read(sockets[0], &byte, 1))
WAITER(in_poll, poll(&(struct pollfd){pipe_ends[0], POLLIN, 0}, 1, -1))
WAITER(in_epoll, struct epoll_event event; epoll_wait(epoll_create1(0), &event, 1, 1000000))
WAITER(in_child, waitpid(start_child(), NULL, 0))
WAITER(in_signal, sigset_t none; sigemptyset(&none); sigwaitinfo(&none, NULL))
WAITER(in_fault, missing_page ? (void)(sink = *missing_page) : (void)pause())
WAITER(in_depths, descend(200))
WAITER(in_alloca, char* room = alloca(sink + 100); sink = (int)read(pipe_ends[0], room, 1))

struct waiter {
  const char* name;
  void (*wait)(void);
};

FRAME static void* run_waiter(void* argument) {
  const struct waiter* waiter = argument;
  prctl(PR_SET_NAME, waiter->name);
  waiter->wait();
  abort();
}

// A page that nobody will ever supply.
static void make_missing_page(void) {
  const int faults = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
  const size_t size = (size_t)getpagesize();
  char* page = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  struct uffdio_api api = {.api = UFFD_API};
  struct uffdio_register range = {{(size_t)page, size}, UFFDIO_REGISTER_MODE_MISSING, 0};
  if (ioctl(faults, UFFDIO_API, &api) != 0 || ioctl(faults, UFFDIO_REGISTER, &range) != 0) return;
  missing_page = page;
  puts("has a missing page");
}

// How often the other threads have gone to sleep, or -1 while one is awake. Their CPU clocks cannot
// tell: that of a thread in the run queue stands still too, and in a VM one can run and be charged
// nothing.
static long count_sleeps(void) {
  glob_t threads;
  long total = 0;
  if (glob("/proc/self/task/*/status", 0, NULL, &threads) != 0) abort();
  for (size_t index = 0; index < threads.gl_pathc && total >= 0; ++index) {
    FILE* status = fopen(threads.gl_pathv[index], "r");
    char state = 0;
    long tid = 0, sleeps = 0;
    for (char line[256]; status != NULL && fgets(line, sizeof(line), status) != NULL;) {
      sscanf(line, "State: %c", &state);
      sscanf(line, "Pid: %ld", &tid);
      sscanf(line, "voluntary_ctxt_switches: %ld", &sleeps);
    }
    if (status != NULL) fclose(status);
    if (tid != getpid()) total = state == 'S' ? total + sleeps : -1;
  }
  globfree(&threads);
  return total;
}

// Two equal counts show that all slept at once, so that none is left to wake another.
static void await_sleepers(void) {
  for (long before = -1, after; (after = count_sleeps()) < 0 || after != before; before = after) {
    usleep(1000);
  }
}

int main(int argc, char** argv) {
#define ROW(name) \
  { #name, name }
  static struct waiter waiters[] = {
      ROW(one_way),      ROW(other_way),  ROW(in_member), ROW(in_heap),      ROW(in_heap_too),
      ROW(in_reader),    ROW(in_writer),  ROW(in_join),   ROW(in_condition), ROW(in_sleep),
      ROW(in_semaphore), ROW(in_barrier), ROW(in_pipe),   ROW(in_socket),    ROW(in_poll),
      ROW(in_epoll),     ROW(in_child),   ROW(in_signal), ROW(in_fault),     ROW(in_depths),
      ROW(in_alloca),    ROW(in_retaking)};
  enum { COUNT = sizeof(waiters) / sizeof(waiters[0]) };
  if (argc > 1 && strcmp(argv[1], "undumpable") == 0) prctl(PR_SET_DUMPABLE, 0);
  if (pipe(pipe_ends) != 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0) return 2;
  make_missing_page();
  main_thread = pthread_self();
  on_heap = calloc(1, sizeof(*on_heap));
  sem_init(&tokens, 0, 0);
  pthread_barrier_init(&meeting, NULL, 2);
  pthread_barrier_init(&both_locked, NULL, 2);
  pthread_mutex_lock(on_heap);
  pthread_mutex_lock(&cache.lock);
  pthread_rwlock_wrlock(&table);
  for (int index = 0; index < COUNT; ++index) {
    pthread_t thread;
    pthread_create(&thread, NULL, run_waiter, &waiters[index]);
  }
  await_sleepers();
  puts("ready");
  fflush(stdout);
  pause();
  abort();
}
