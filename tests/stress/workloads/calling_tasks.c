// As many threads as its argument says, all alive at once, and as many processes. Each makes 200
// calls of called().
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t all_started;

__attribute__((noipa)) void called(void) {
  __asm__ volatile("");
}

static void* work(void* barrier) {
  if (barrier != NULL) pthread_barrier_wait(barrier);
  for (int i = 0; i < 200; ++i) called();
  return NULL;
}

int main(int argc, char** argv) {
  const int tasks = atoi(argv[argc - 1]);
  for (int i = 0; i < tasks; ++i) {
    if (fork() == 0) _exit(work(NULL) != NULL);
  }
  while (wait(NULL) > 0) {
  }
  pthread_barrier_init(&all_started, NULL, tasks);
  for (int i = 0; i < tasks; ++i) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, &all_started) != 0) return 1;
  }
  pthread_exit(NULL);
}
