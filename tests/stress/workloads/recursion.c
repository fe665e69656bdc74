// usage: recursion MILLISECONDS
// Two functions call each other and themselves, 900 deep, along a new path every millisecond.
#include <stdlib.h>
#include <time.h>

enum { kDepth = 900 };

static void ping(int depth);
static void pong(int depth);
static void (*volatile callees[])(int) = {ping, pong};
static volatile unsigned long pings, pongs;

__attribute__((noinline)) static void spin(void) {
  const clock_t end = clock() + CLOCKS_PER_SEC / 1000;
  while (clock() < end) {
    for (int i = 0; i < 10000; ++i) ++pings;
  }
}

static void ping(int depth) {
  depth == 0 ? spin() : callees[random() % 2](depth - 1);
  ++pings;
}

static void pong(int depth) {
  depth == 0 ? spin() : callees[random() % 2](depth - 1);
  ++pongs;
}

int main(int argc, char** argv) {
  for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; --left) ping(kDepth);
  return 0;
}
