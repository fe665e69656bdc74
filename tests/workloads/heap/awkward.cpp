// awkward MODE: allocates where a profiler could easily break it.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

static void* volatile last;
#define KEEPER(name)                              \
  extern "C" __attribute__((noipa)) void name() { \
    last = malloc(1000);                          \
  }
KEEPER(before_main)
KEEPER(in_static_destructor)
KEEPER(in_thread_destructor)
KEEPER(in_key_destructor)
KEEPER(on_small_stack)
KEEPER(on_signal_stack)
KEEPER(in_coroutine)
KEEPER(without_descriptors)
KEEPER(after_fork)
KEEPER(before_end)

static void require(bool holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "not so: %s\n", what);
  _exit(1);
}

__attribute__((constructor(101))) static void construct() {
  before_main();
}
// This runs before the C library has set itself up.
__attribute__((section(".preinit_array"), used)) static void (*const preinit)() = [] {
  free(last = malloc(1));
};
static struct Static {
  ~Static() { in_static_destructor(); }
} static_object;
static thread_local struct PerThread {
  bool is_used = false;
  ~PerThread() { in_thread_destructor(); }
} thread_object;

static void churn(int blocks) {
  for (int block = 0; block < blocks; ++block) free(last = malloc(16));
}

// With nothing that can be read on either side.
static char* fenced_stack(size_t bytes) {
  const size_t page = getpagesize();
  auto* start = static_cast<char*>(
      mmap(nullptr, bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(start + page, bytes, PROT_READ | PROT_WRITE);
  return start + page;
}

static void run_coroutine() {
  ucontext_t caller, coroutine;
  getcontext(&coroutine);
  coroutine.uc_stack = {fenced_stack(64 << 10), 0, 2048};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, in_coroutine, 0);
  swapcontext(&caller, &coroutine);
}

static void* use_thread(void*) {
  pthread_key_t key;
  pthread_key_create(&key, [](void*) { in_key_destructor(); });
  pthread_setspecific(key, &key);
  thread_object.is_used = true;
  on_small_stack();
  run_coroutine();
  return nullptr;
}

static void use_signals() {
  const stack_t stack{fenced_stack(64 << 10), 0, 64 << 10};
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  action.sa_handler = [](int) { on_signal_stack(); };
  sigaction(SIGUSR1, &action, nullptr);
  raise(SIGUSR1);
  // These fall anywhere in the shim.
  action.sa_handler = [](int) {
    munmap(mmap(nullptr, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
  };
  sigaction(SIGALRM, &action, nullptr);
  const itimerval often{{0, 200}, {0, 200}}, never{};
  setitimer(ITIMER_REAL, &often, nullptr);
  churn(10000);
  setitimer(ITIMER_REAL, &never, nullptr);
}

static void fork_beside_a_thread() {
  pthread_t thread;
  pthread_create(
      &thread, nullptr, [](void*) -> void* { return churn(5000), nullptr; }, nullptr);
  for (int child = 0; child < 5; ++child) {
    if (fork() == 0) after_fork(), _exit(0);
    int status = 1;
    wait(&status);
    require(status == 0, "the child ends well");
  }
  pthread_join(thread, nullptr);
}

static void go_everywhere() {
  require(dlerror() == nullptr, "no error is left over");
  errno = EDOM;
  churn(10);
  require(errno == EDOM, "errno is kept");
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
  pthread_t thread;
  pthread_create(&thread, &small, use_thread, nullptr);
  pthread_join(thread, nullptr);
  run_coroutine();
  use_signals();
  fork_beside_a_thread();
  closefrom(0);
  without_descriptors();
}

static void run_out_of_memory() {
  static int handled;
  volatile size_t too_much = SIZE_MAX / 4;
  require(operator new(too_much, std::nothrow) == nullptr, "nothrow gives null");
  std::set_new_handler([] { ++handled, std::set_new_handler(nullptr); });
  try {
    last = operator new(too_much);
  } catch (const std::bad_alloc&) {
    require(handled == 1, "the handler runs once");
    return before_end();
  }
  require(false, "it throws");
}

// Its own recorder's memory, as a program with a wild pointer might.
static void scribble() {
  const int segment = atoi(getenv("OPROFILE_HEAP"));
  shmid_ds status{};
  shmctl(segment, IPC_STAT, &status);
  auto* words = static_cast<uint64_t*>(shmat(segment, nullptr, 0));
  unsigned seed = 1;
  for (int round = 0; round < 12; ++round) {
    for (size_t at = 0; at < status.shm_segsz / 8; ++at) {
      const uint64_t small = rand_r(&seed) % 100000;
      words[at] = round % 3 == 0 ? small : round % 3 == 1 ? small % 8 << 32 | 200 : -small;
    }
    usleep(20000);
  }
  _exit(0);
}

static void say(const char* word) {
  require(write(1, word, strlen(word)) > 0, "it can write");
}

static void wait_for_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  char line[32];
  snprintf(line, sizeof(line), "ready %d\n", getpid());
  say(line);
  sigwaitinfo(&signals, nullptr);
}

int main(int, char** argv) {
  const auto is = [&](const char* mode) { return strcmp(argv[1], mode) == 0; };
  if (is("everywhere")) go_everywhere();
  if (is("exhausted")) run_out_of_memory();
  if (is("scribble")) scribble();
  if (is("killed")) before_end(), raise(SIGKILL);
  if (is("served")) {
    before_end();
    void* kept = last;
    wait_for_signal();
    free(kept);
    churn(50000);
    say("done\n");
  }
}
