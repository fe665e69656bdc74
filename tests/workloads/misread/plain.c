// Spends 0.4 s of CPU time in main, work, spin.
#include <time.h>

__attribute__((noinline)) void spin(void) {
  for (volatile int i = 0; i < 1000000; i++) {
  }
}

__attribute__((noinline)) void work(void) {
  while (clock() < CLOCKS_PER_SEC * 0.4) spin();
}

int main(void) {
  work();
  return 0;
}
