// Each time that this is linked into a program, a thread waits for another lock named "twin".
#include <pthread.h>

static pthread_mutex_t twin = PTHREAD_MUTEX_INITIALIZER;

static void* await_twin(void* unused) {
  pthread_mutex_lock(&twin);
  return unused;
}

__attribute__((constructor)) static void start_twin(void) {
  pthread_t thread;
  pthread_mutex_lock(&twin);
  pthread_create(&thread, NULL, await_twin, NULL);
}
