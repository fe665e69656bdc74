// With -shared, a C++ library. Otherwise, as C, a program that loads it and has no C++ runtime.
#ifdef __cplusplus
#include <new>

static char* volatile last;

extern "C" int in_plug_in() {
  delete[](last = new char[500]);
  last = new char[700];
  try {
    volatile unsigned long too_much = 1UL << 60;
    last = new char[too_much];
  } catch (const std::bad_alloc&) {
    return 0;
  }
  return 1;
}
#else
#include <dlfcn.h>

int main(int argc, char** argv) {
  return ((int (*)(void))dlsym(dlopen(argv[argc - 1], RTLD_NOW), "in_plug_in"))();
}
#endif
