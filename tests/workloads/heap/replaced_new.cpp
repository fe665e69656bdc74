// Replaces only the plain operators, with ones whose blocks free() cannot take. The C++ library's
// other forms must still come here.
#include <cstdlib>
#include <new>

static int balance;
static int calls;

void* operator new(size_t size) {
  ++balance, ++calls;
  return static_cast<char*>(malloc(size + 16)) + 16;
}

__attribute__((noipa)) void operator delete(void* block) noexcept {
  --balance;
  free(static_cast<char*>(block) - 16);
}

int main() {
  void* volatile block = operator new[](10);
  operator delete[](block);
  block = operator new(10, std::nothrow);
  operator delete(block, 10);
  return balance == 0 && calls == 2 ? 0 : 1;
}
