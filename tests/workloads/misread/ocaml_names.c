// Has the symbols that ocamlopt 4 writes for a module Prog, so that no OCaml compiler is needed.
#include <time.h>

static volatile unsigned long sink;

__attribute__((noinline)) void camlProg__spin_123(void) {
  for (int i = 0; i < 1000000; ++i) sink = sink * sink + 3;
}

__attribute__((noinline)) void caml_program(void) {
  while (clock() < CLOCKS_PER_SEC / 5) camlProg__spin_123();
}

int main(void) {
  caml_program();
}
