// Calls that sleep in a function with no frame on AArch64. It is never run.
#include <unistd.h>

#define FRAME __attribute__((noinline))

volatile long sink;

FRAME void calls_raw(void) {
  sink = syscall(98, 0, 0, 0);
}

FRAME void own_leaf(void) {
  __asm__ volatile("svc 0");
}

FRAME void calls_own(void) {
  own_leaf();
  ++sink;
}

FRAME void jumps(void) {
  calls_own();
}

int main(void) {
  calls_raw();
  jumps();
  return (int)sink;
}
