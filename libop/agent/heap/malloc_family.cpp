#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "lanes.h"
#include "sampling.h"

namespace op::heap {
namespace {

void* move_early_block(const void* block, size_t size) {
  const char* end = early_memory.data() + early_memory.size();
  void* moved = malloc(size);
  if (moved == nullptr) return nullptr;
  return std::memcpy(moved, block, std::min<size_t>(size, end - static_cast<const char*>(block)));
}

// A free and a new block, as Valgrind counts it.
void* reallocate(void* block, size_t size) {
  if (is_early(block)) return move_early_block(block, size);
  const bool was_sampled = may_be_sampled(block) && tell_if_sampled(block, kMayFail);
  void* moved = allocate(size, [&] { return next.realloc(block, size); });
  if (was_sampled && moved == nullptr && size != 0) {
    add_sampled(block);
    tell(RecordKind::undo, block);
  }
  return moved;
}

char* copy_text(const char* text, size_t length) {
  auto* copy = static_cast<char*>(malloc(length + 1));
  if (copy == nullptr) return nullptr;
  copy[length] = '\0';
  return static_cast<char*>(std::memcpy(copy, text, length));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

OP_EXPORT void* malloc(size_t size) noexcept {
  return allocate(size, [&] { return next.malloc(size); });
}

OP_EXPORT void* calloc(size_t count, size_t size) noexcept {
  return allocate(count * size, [&] { return next.calloc(count, size); });
}

OP_EXPORT void* realloc(void* block, size_t size) noexcept {
  return reallocate(block, size);
}

OP_EXPORT void* reallocarray(void* block, size_t count, size_t size) noexcept {
  if (!__builtin_mul_overflow(count, size, &size)) return realloc(block, size);
  errno = ENOMEM;
  return nullptr;
}

OP_EXPORT void* memalign(size_t alignment, size_t size) noexcept {
  return allocate(size, [&] { return next.memalign(alignment, size); });
}

OP_EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return allocate(size, [&] { return next.aligned_alloc(alignment, size); });
}

OP_EXPORT int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  int error = 0;
  allocate(size, [&] {
    error = next.posix_memalign(block, alignment, size);
    return error == 0 ? *block : nullptr;
  });
  return error;
}

OP_EXPORT void* valloc(size_t size) noexcept {
  return allocate(size, [&] { return next.valloc(size); });
}

OP_EXPORT void* pvalloc(size_t size) noexcept {
  return allocate(size, [&] { return next.pvalloc(size); });
}

// An allocator may have its own of these two, which go round malloc.
OP_EXPORT char* strdup(const char* text) noexcept {
  return copy_text(text, std::strlen(text));
}

OP_EXPORT char* strndup(const char* text, size_t most) noexcept {
  return copy_text(text, strnlen(text, most));
}

OP_EXPORT void free(void* block) noexcept {
  release(block);
}

OP_EXPORT void free_sized(void* block, size_t /*size*/) noexcept {
  free(block);
}

OP_EXPORT void free_aligned_sized(void* block, size_t /*alignment*/, size_t /*size*/) noexcept {
  free(block);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace op::heap
