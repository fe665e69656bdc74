// An allocator that takes its memory from mmap and gives none back. With -shared it says, at the
// end, that it was used.
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int calls;

__attribute__((noipa)) void* malloc(size_t size) {
  ++calls;
  size_t* start = mmap(NULL, size + 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  *start = size;
  return start + 2;
}

void* calloc(size_t count, size_t size) {
  return malloc(count * size);
}

void* realloc(void* block, size_t size) {
  const size_t old = block != NULL ? ((size_t*)block)[-2] : 0;
  return memcpy(malloc(size), block != NULL ? block : "", old < size ? old : size);
}

void free(void* block) {
  (void)block;
}

__attribute__((destructor)) static void report(void) {
  if (calls > 0 && write(2, "own malloc was used\n", 20) < 0) _exit(1);
}

int main(void) {
  return malloc(100) == NULL;
}
