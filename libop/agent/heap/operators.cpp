#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#include "sampling.h"

// The C++ library's operators call malloc, or a replacement that the program has, so the shim only
// passes their calls on. jemalloc, tcmalloc and mimalloc have operators that go round malloc: those
// are served from their malloc instead. No exception ever passes while the thread is inside.
namespace op::heap {
namespace {

using std::align_val_t;
using std::nothrow_t;

// An operator is a sum of these.
constexpr int kArray = 1;
constexpr int kAligned = 2;
constexpr int kNothrow = 4;
constexpr int kDelete = 8;
constexpr int kSizedDelete = 16;

constexpr std::array<const char*, 20> kOperatorNames = {"_Znwm",
                                                        "_Znam",
                                                        "_ZnwmSt11align_val_t",
                                                        "_ZnamSt11align_val_t",
                                                        "_ZnwmRKSt9nothrow_t",
                                                        "_ZnamRKSt9nothrow_t",
                                                        "_ZnwmSt11align_val_tRKSt9nothrow_t",
                                                        "_ZnamSt11align_val_tRKSt9nothrow_t",
                                                        "_ZdlPv",
                                                        "_ZdaPv",
                                                        "_ZdlPvSt11align_val_t",
                                                        "_ZdaPvSt11align_val_t",
                                                        "_ZdlPvRKSt9nothrow_t",
                                                        "_ZdaPvRKSt9nothrow_t",
                                                        "_ZdlPvSt11align_val_tRKSt9nothrow_t",
                                                        "_ZdaPvSt11align_val_tRKSt9nothrow_t",
                                                        "_ZdlPvm",
                                                        "_ZdaPvm",
                                                        "_ZdlPvmSt11align_val_t",
                                                        "_ZdaPvmSt11align_val_t"};

enum class Route : uint8_t {
  unknown,
  onward,
  allocator,
  // There is no next one: the program's C++ library is linked in, or is loaded with a plug-in.
  // These two do what the standard says that the library's does.
  standard,
  replaced,  // by the program's own plain operator
};

struct NextOperator {
  std::atomic<Route> route;
  std::atomic<void*> function;
};
constinit std::array<NextOperator, kOperatorNames.size()> next_operators{};

Route route_to(const void* function, size_t which) {
  if (function != nullptr) {
    const LoadedObject object = object_at(function);
    const char* slash = std::strrchr(object.path, '/');
    const bool is_allocator =
        process.allocator.holds(function) ||
        std::strstr(slash != nullptr ? slash : object.path, "malloc") != nullptr;
    return is_allocator ? Route::allocator : Route::onward;
  }
  const size_t plain = (which < kDelete ? 0 : kDelete) + (which & kAligned);
  const bool is_ours = object_at(&next_operators).holds(dlsym(RTLD_DEFAULT, kOperatorNames[plain]));
  return is_ours || which == plain ? Route::standard : Route::replaced;
}

// Before the program has threads, one of which might hold the dynamic linker's lock.
__attribute__((constructor, noinline)) void find_next_operators() {
  if (next_operators.back().route != Route::unknown) return;
  const KeptErrno kept;
  is_programs_call();
  const bool was_inside = thread.inside;
  thread.inside = true;
  for (size_t which = 0; which < kOperatorNames.size(); ++which) {
    void* function = dlsym(RTLD_NEXT, kOperatorNames[which]);
    next_operators[which].function = function;
    next_operators[which].route = route_to(function, which);
  }
  thread.inside = was_inside;
}

Route route_of(int which) {
  if (next_operators[which].route == Route::unknown) [[unlikely]] {
    find_next_operators();
  }
  return next_operators[which].route;
}

// Only a C++ library can call the new-handler, and throw.
void* operator_for_failure(int which) {
  void* function = next_operators[which].function;
  if (function == nullptr) function = dlsym(RTLD_NEXT, kOperatorNames[which]);
  for (const char* name : {"libstdc++.so.6", "libc++.so.1"}) {
    void* library = function == nullptr ? dlopen(name, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (library != nullptr) function = dlsym(library, kOperatorNames[which]);
  }
  if (function == nullptr && (which & kNothrow) == 0) std::abort();
  return function;
}

size_t alignment_among() {
  return 0;
}
template <typename First, typename... Rest>
size_t alignment_among([[maybe_unused]] First first, Rest... rest) {
  if constexpr (std::is_same_v<First, align_val_t>) return static_cast<size_t>(first);
  return alignment_among(rest...);
}

__attribute__((noinline)) void* new_by_route(Route route, size_t size, size_t alignment) {
  if (route == Route::replaced) {
    return alignment == 0 ? ::operator new(size) : ::operator new (size, align_val_t{alignment});
  }
  if (route == Route::standard) {
    size = std::max<size_t>(size, 1);
    return alignment == 0 ? malloc(size) : aligned_alloc(alignment, size);
  }
  return allocate(
      size, [&] { return alignment == 0 ? next.malloc(size) : next.memalign(alignment, size); });
}

__attribute__((noinline)) void delete_by_route(Route route, void* block, size_t alignment) {
  if (route == Route::allocator) return release(block);
  if (route == Route::standard) return free(block);
  alignment == 0 ? ::operator delete(block) : ::operator delete (block, align_val_t{alignment});
}

template <int kWhich, typename... Arguments>
__attribute__((always_inline)) inline void* new_block(size_t size, Arguments... arguments) {
  const Route route = route_of(kWhich);
  void* function = next_operators[kWhich].function;
  if (route != Route::onward) {
    if (void* block = new_by_route(route, size, alignment_among(arguments...))) return block;
    function = operator_for_failure(kWhich);
    if ((kWhich & kNothrow) != 0 && function == nullptr) return nullptr;
  }
  return reinterpret_cast<void* (*)(size_t, Arguments...)>(function)(size, arguments...);
}

template <int kWhich, typename... Arguments>
__attribute__((always_inline)) inline void delete_block(void* block, Arguments... arguments) {
  const Route route = route_of(kWhich);
  if (route != Route::onward) return delete_by_route(route, block, alignment_among(arguments...));
  void* function = next_operators[kWhich].function;
  reinterpret_cast<void (*)(void*, Arguments...)>(function)(block, arguments...);
}

}  // namespace
}  // namespace op::heap

using namespace op::heap;

// A reference is passed on as the pointer that it is.
// clang-format off
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
OP_EXPORT void* operator new(size_t n) { return new_block<0>(n); }
OP_EXPORT void* operator new[](size_t n) { return new_block<kArray>(n); }
OP_EXPORT void* operator new(size_t n, align_val_t a) { return new_block<kAligned>(n, a); }
OP_EXPORT void* operator new[](size_t n, align_val_t a) { return new_block<kArray + kAligned>(n, a); }
OP_EXPORT void* operator new(size_t n, const nothrow_t& t) noexcept { return new_block<kNothrow>(n, &t); }
OP_EXPORT void* operator new[](size_t n, const nothrow_t& t) noexcept { return new_block<kNothrow + kArray>(n, &t); }
OP_EXPORT void* operator new(size_t n, align_val_t a, const nothrow_t& t) noexcept { return new_block<kNothrow + kAligned>(n, a, &t); }
OP_EXPORT void* operator new[](size_t n, align_val_t a, const nothrow_t& t) noexcept { return new_block<kNothrow + kArray + kAligned>(n, a, &t); }

OP_EXPORT void operator delete(void* p) noexcept { delete_block<kDelete>(p); }
OP_EXPORT void operator delete[](void* p) noexcept { delete_block<kDelete + kArray>(p); }
OP_EXPORT void operator delete(void* p, align_val_t a) noexcept { delete_block<kDelete + kAligned>(p, a); }
OP_EXPORT void operator delete[](void* p, align_val_t a) noexcept { delete_block<kDelete + kArray + kAligned>(p, a); }
OP_EXPORT void operator delete(void* p, const nothrow_t& t) noexcept { delete_block<kDelete + kNothrow>(p, &t); }
OP_EXPORT void operator delete[](void* p, const nothrow_t& t) noexcept { delete_block<kDelete + kNothrow + kArray>(p, &t); }
OP_EXPORT void operator delete(void* p, align_val_t a, const nothrow_t& t) noexcept { delete_block<kDelete + kNothrow + kAligned>(p, a, &t); }
OP_EXPORT void operator delete[](void* p, align_val_t a, const nothrow_t& t) noexcept { delete_block<kDelete + kNothrow + kArray + kAligned>(p, a, &t); }
OP_EXPORT void operator delete(void* p, size_t n) noexcept { delete_block<kSizedDelete>(p, n); }
OP_EXPORT void operator delete[](void* p, size_t n) noexcept { delete_block<kSizedDelete + kArray>(p, n); }
OP_EXPORT void operator delete(void* p, size_t n, align_val_t a) noexcept { delete_block<kSizedDelete + kAligned>(p, n, a); }
OP_EXPORT void operator delete[](void* p, size_t n, align_val_t a) noexcept { delete_block<kSizedDelete + kArray + kAligned>(p, n, a); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
// clang-format on
