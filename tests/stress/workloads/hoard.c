// hoard BLOCKS: a thread for each thousand blocks allocates them from many stacks, and frees all
// but every tenth. The rest stay to the end.
#include <pthread.h>
#include <stdlib.h>

static void* volatile last;

__attribute__((noipa)) void* descend(unsigned path, int depth) {
  if (depth == 0) return last = malloc(64);
  if (path & 1) return last = descend(path >> 1, depth - 1);
  void* block = descend(path >> 1, depth - 1);
  last = NULL;
  return block;
}

static void* work(void* first) {
  void* blocks[1000];
  for (unsigned at = 0; at < 1000; ++at) blocks[at] = descend((unsigned long)first + at, 16);
  for (unsigned at = 0; at < 1000; ++at) free(at % 10 != 0 ? blocks[at] : NULL);
  return NULL;
}

int main(int argc, char** argv) {
  for (long first = 0; first < atol(argv[argc - 1]); first += 10000) {
    pthread_t threads[10];
    for (int at = 0; at < 10; ++at)
      pthread_create(&threads[at], NULL, work, (void*)(first + 1000 * at));
    for (int at = 0; at < 10; ++at) pthread_join(threads[at], NULL);
  }
}
