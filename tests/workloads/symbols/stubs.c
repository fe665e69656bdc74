// Calls library functions and an ifunc of its own, all through PLT stubs.
#include <stdlib.h>
#include <unistd.h>

#include "../spin.h"

NOINLINE static int chosen(int x) {
  for (int i = 0; i < 40; ++i) __asm__ volatile("");
  return x + 1;
}

static int (*choose(void))(int) {
  return chosen;
}
int dispatched(int) __attribute__((ifunc("choose")));

// A function whose address is taken gets its stub in .plt.got.
int (*volatile taken)(void);

int main(void) {
  taken = getpagesize;
  for (const double end = thread_seconds() + 0.15; thread_seconds() < end;) {
    for (int i = 0; i < 100000; ++i) {
      if (dispatched(i) + getpagesize() == 0) abort();
    }
  }
  return 0;
}
