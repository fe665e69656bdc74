// With -DHOST, a program that loads the library twice. Each time makes 1 + 100 calls of plugged().
#ifdef HOST
#include <dlfcn.h>

int main(int argc, char** argv) {
  for (int round = 0; round < 2; ++round) {
    void* library = dlopen(argv[argc - 1], RTLD_NOW);
    if (library == 0) return 1;
    void (*plugged)(void) = (void (*)(void))dlsym(library, "plugged");
    for (int i = 0; i < 100; ++i) plugged();
    dlclose(library);
  }
  return 0;
}
#else
void plugged(void) {}

__attribute__((constructor)) void on_load(void) {
  plugged();
}
#endif
