// Calls that do not simply return, calls that the compiler removes, and calls of a known cost.
#include <setjmp.h>
#include <time.h>

#include <cstdio>
#include <stdexcept>

#define KEPT __attribute__((noipa))

namespace shapes {

KEPT void throws(int depth, long) {
  if (depth == 0) throw std::runtime_error("up");
  throws(depth - 1, 0);
  asm volatile("");
}

jmp_buf landing;

KEPT void jumps() {
  longjmp(landing, 1);
}

volatile int sink;

static inline __attribute__((always_inline)) int at_entry() {
  return sink;
}

int sometimes_inlined(int n) {
  return n * at_entry() + 1;
}
int (*volatile through_pointer)(int) = sometimes_inlined;

static inline __attribute__((always_inline)) void always_inlined() {
  sink = 3;
}

KEPT void quick() {
  sink = 1;
}

KEPT void slow() {
  for (int i = 0; i < 1000000; ++i) sink = i;
}

}  // namespace shapes

static double cpu_seconds() {
  timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

int main(int argc, char**) {
  using namespace shapes;
  if (argc > 1) {
    const double start = cpu_seconds();
    for (int i = 0; i < 300; ++i) slow();
    std::printf("%f\n", (cpu_seconds() - start) / 300);
    for (int i = 0; i < 30000; ++i) quick();
    return 0;
  }
  volatile int caught = 0;
  for (volatile int i = 0; i < 50; i = i + 1) {
    try {
      throws(3, 0);
    } catch (const std::runtime_error&) {
      caught = caught + 1;
    }
    if (setjmp(landing) == 0) jumps();
    always_inlined();
    sink = sometimes_inlined(i) + through_pointer(i);
  }
  std::printf("caught %d\n", caught);
}
