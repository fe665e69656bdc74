// `half_exported hidden` works in a function that strip leaves without a name, and `half_exported
// exported` in one that keeps its name.
#include "spin.h"

NOINLINE static void hidden(void) {
  SPIN(0.05);
}

NOINLINE void exported(void) {
  SPIN(0.06);
}

int main(int argc, char** argv) {
  (argc == 2 && argv[1][0] == 'h' ? hidden : exported)();
  return 0;
}
