// Two builds of one program, whose symbols and lines differ although its costs do not.
#include "spin.h"

#ifdef SECOND
#define SYMBOL(first, second) asm(second)
#define INLINED_LATER inline __attribute__((always_inline))
#line 100
#else
#define SYMBOL(first, second) asm(first)
#define INLINED_LATER NOINLINE
#line 10
#endif

void cloned() SYMBOL("_Z6clonedv.isra.0", "_Z6clonedv.constprop.1.llvm.123");
void rusty() SYMBOL("_ZN3app5rusty17h0123456789abcdefE", "_ZN3app5rusty17hfedcba9876543210E");

NOINLINE void cloned() {
  SPIN(0.03);
  SPIN(0.06);
}

NOINLINE void rusty() {
  SPIN(0.03);
}

extern "C" {
static INLINED_LATER void helper() {
  SPIN(0.03);
}
}

int main() {
#ifdef SECOND
  [] {}();
#endif
  const auto lambda = []() NOINLINE { SPIN(0.03); };
  lambda();
  cloned();
  rusty();
  helper();
}
