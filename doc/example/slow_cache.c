// Four workers answer requests from a cache, and ask a slow backend for what it lacks.
#define _GNU_SOURCE
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

enum { WORKERS = 4, REQUESTS = 25 };

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static char cache[WORKERS * REQUESTS];

static char fetch(int connection, char key) {
  char value = 0;
  if (write(connection, &key, 1) != 1 || read(connection, &value, 1) != 1) _exit(1);
  return value;
}

static void look_up(int connection, int key) {
  pthread_mutex_lock(&cache_lock);
  if (cache[key] == 0) {
    char value = fetch(connection, key);
    cache[key] = value;
  }
  pthread_mutex_unlock(&cache_lock);
}

// Stands in for another machine, which takes 10 ms to answer.
static void* backend(void* argument) {
  int connection = *(int*)argument;
  pthread_setname_np(pthread_self(), "backend");
  for (char key; read(connection, &key, 1) == 1;) {
    usleep(10000);
    if (write(connection, "v", 1) != 1) break;
  }
  return NULL;
}

static int connections[WORKERS][2];

static void* worker(void* argument) {
  long number = (long)argument;
  pthread_setname_np(pthread_self(), "worker");
  for (int i = 0; i < REQUESTS; ++i) look_up(connections[number][0], number * REQUESTS + i);
  return NULL;
}

int main(void) {
  pthread_t workers[WORKERS], server;
  for (long i = 0; i < WORKERS; ++i) {
    socketpair(AF_UNIX, SOCK_STREAM, 0, connections[i]);
    pthread_create(&server, NULL, backend, &connections[i][1]);
    pthread_create(&workers[i], NULL, worker, (void*)i);
  }
  for (int i = 0; i < WORKERS; ++i) pthread_join(workers[i], NULL);
}
