// For lli. The lines around the loop are long enough to be mistaken for it.
#include <stdio.h>
#include <time.h>
#include <unistd.h>

volatile long sink;
#define BUSY sink += 1, sink += 2, sink += 3, sink += 4, sink += 5, sink += 6, sink += 7, sink += 8

void hot_function(void) {
  BUSY;
  for (int turn = 0; turn < 1000000; turn++) sink += turn;
  BUSY;
}

int main(void) {
  dprintf(1, "%d\n", getpid());
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;) hot_function();
  return 0;
}
