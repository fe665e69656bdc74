// Two callers allocate at the same stack pointer, and each leaves its return addresses in the part
// of the stack that the other does not write.
#include <alloca.h>
#include <stdlib.h>

static void* volatile last;
static char* floor_of_stack;

__attribute__((noipa)) void allocate(void) {
  last = malloc(1);
  free(last);
  last = NULL;
}

__attribute__((noipa)) void descend(void) {
  last = alloca((char*)__builtin_frame_address(0) - floor_of_stack);
  allocate();
  last = NULL;
}

#define CALLER(name, bytes)                \
  __attribute__((noipa)) void name(void) { \
    char unwritten[bytes];                 \
    last = unwritten;                      \
    descend();                             \
    last = NULL;                           \
  }
CALLER(shallow, 256)
CALLER(deep, 1024)

int main(void) {
  static void (*volatile callers[])(void) = {shallow, shallow, deep};
  floor_of_stack = (char*)__builtin_frame_address(0) - 4096;
  for (int call = 0; call < 300; ++call) callers[call % 3]();
}
