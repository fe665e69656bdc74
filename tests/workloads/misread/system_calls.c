// A 32-bit x86 program makes its system calls through the vdso.
#include <unistd.h>

#include "../spin.h"

NOINLINE void ask(void) {
  for (int i = 0; i < 1000; ++i) getppid();
}

int main(void) {
  for (const double end = thread_seconds() + 0.3; thread_seconds() < end;) ask();
  return 0;
}
