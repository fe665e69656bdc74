// fib(15) makes 1,973 calls. It runs here, in a thread and in a child.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noipa, optimize("O0"))) int fib(int n) {
  return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

static void* in_thread(void* unused) {
  fib(15);
  return unused;
}

int main(void) {
  pthread_t thread;
  if (fork() == 0) _exit(fib(15) == 0);
  pthread_create(&thread, NULL, in_thread, NULL);
  pthread_join(thread, NULL);
  wait(NULL);
  return fib(15) != 610;
}
