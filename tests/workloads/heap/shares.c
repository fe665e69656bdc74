// shares MEGABYTES: three functions allocate 6:3:1 of that, in blocks of very different sizes.
#include <stdio.h>
#include <stdlib.h>

static void* volatile last;
static size_t calls, bytes;

#define USER(name, size)                             \
  __attribute__((noipa)) void name(size_t target) {  \
    static size_t done;                              \
    for (; done < target; done += (size), ++calls) { \
      last = malloc(size);                           \
      free(last);                                    \
      bytes += (size);                               \
    }                                                \
  }
USER(small, 24)
USER(medium, 4096)
USER(large, 1 << 20)

int main(int argc, char** argv) {
  const size_t rounds = argc > 1 ? strtoul(argv[1], NULL, 10) / 10 : 1;
  for (size_t round = 1; round <= rounds; ++round) {
    small(round * (6 << 20));
    medium(round * (3 << 20));
    large(round * (1 << 20));
  }
  setvbuf(stdout, NULL, _IONBF, 0);
  printf("%zu %zu\n", calls, bytes);
}
