// Exports what the CPython of -DVERSION would, and has nonsense where its state should be.
#include <stdint.h>
#include <time.h>

const unsigned long Py_Version = VERSION;
uint64_t _PyRuntime[512] = {0x7970677562656478 /* xdebugpy */, VERSION, FREE_THREADED};

void PyEval_EvalCode(void) {}

__attribute__((noinline)) void _PyEval_EvalFrameDefault(void) {
  while (clock() < CLOCKS_PER_SEC / 2) {
    for (volatile int turn = 0; turn < 100000; ++turn) {
    }
  }
}

int main(void) {
  for (int word = 3; word < 512; ++word) _PyRuntime[word] = 0x1000 + word;
  _PyEval_EvalFrameDefault();
  return 0;
}
