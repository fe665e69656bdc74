// Calls that sleep in a function with no frame on AArch64. It is never run.
#include <pthread.h>
#include <unistd.h>

pthread_mutex_t mutex;
volatile long sink;

__attribute__((noinline)) void calls_raw(void) {
  sink = syscall(98, 0, 0, 0);
}

int main(void) {
  pthread_mutex_lock(&mutex);
  calls_raw();
  return (int)sink;
}
