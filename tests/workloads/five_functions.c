// Five functions that take as many milliseconds of CPU time as the five arguments say. Prints what
// each really took, by the thread's own clock.
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

#define FUNCTION(name)                                                     \
  NOINLINE static double name(double ms) {                                 \
    const double start = thread_seconds();                                 \
    while (thread_seconds() < start + ms / 1000)                           \
      for (unsigned step = 0; step < 200000; ++step) __asm__ volatile(""); \
    return (thread_seconds() - start) * 1000;                              \
  }

FUNCTION(load)
FUNCTION(parse)
FUNCTION(check)
FUNCTION(solve)
FUNCTION(print)

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  printf("load %f\n", load(atof(argv[1])));
  printf("parse %f\n", parse(atof(argv[2])));
  printf("check %f\n", check(atof(argv[3])));
  printf("solve %f\n", solve(atof(argv[4])));
  printf("print %f\n", print(atof(argv[5])));
  return 0;
}
