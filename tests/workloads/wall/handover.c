// One thread waits long for a mutex of the main thread's, which passes to a third. The main thread
// then waits for a mutex of the first. It is no deadlock, since the third lets go.
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t passed = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t kept = PTHREAD_MUTEX_INITIALIZER;

static void* take_over(void* unused) {
  pthread_mutex_lock(&passed);
  usleep(120000);
  pthread_mutex_unlock(&passed);
  return unused;
}

static void* take_both(void* unused) {
  pthread_mutex_lock(&kept);
  pthread_mutex_lock(&passed);
  pthread_mutex_unlock(&passed);
  pthread_mutex_unlock(&kept);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_mutex_lock(&passed);
  pthread_create(&thread, NULL, take_over, NULL);
  usleep(20000);
  pthread_create(&thread, NULL, take_both, NULL);
  usleep(300000);
  pthread_mutex_unlock(&passed);
  pthread_mutex_lock(&kept);
  return 0;
}
