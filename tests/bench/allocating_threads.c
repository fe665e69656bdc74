// allocating_threads THREADS: the same twenty million allocations, shared among that many threads.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static void* work(void* blocks) {
  void* kept[256] = {0};
  unsigned seed = 1;
  for (long block = 0; block < (long)blocks; ++block) {
    seed = seed * 1664525 + 1013904223;
    const size_t size = 16 + (seed >> 8) % 200;
    free(kept[seed >> 24]);
    kept[seed >> 24] = memset(malloc(size), 1, size);
  }
  for (int slot = 0; slot < 256; ++slot) free(kept[slot]);
  return NULL;
}

int main(int argc, char** argv) {
  pthread_t threads[256];
  const long count = argc > 1 ? atol(argv[1]) : 1;
  for (long at = 0; at < count; ++at)
    pthread_create(&threads[at], NULL, work, (void*)(20000000 / count));
  for (long at = 0; at < count; ++at) pthread_join(threads[at], NULL);
}
