#include <sys/mman.h>

#include <cstdarg>

#include "capture.h"
#include "lanes.h"
#include "process.h"

// A mapping costs a system call anyway, so each is recorded. The recorder rounds sizes to pages,
// and ignores what it does not know of.
namespace op::heap {
namespace {

// An allocator also maps memory outside malloc: as it starts, and from threads of its own. The
// shim must not set itself up from there, since that may call the same allocator.
bool is_programs_mapping(const void* caller) {
  return process.has_next_functions && is_programs_call() && !process.allocator.holds(caller);
}

void tell_of_mapping(RecordKind kind, const void* start, size_t size) {
  thread.inside = true;
  send_with_stack(kind, start, size, 1);
  thread.inside = false;
}

void* map_memory(void* wanted, size_t size, int protection, int flags, int fd, off_t offset,
                 const void* caller) {
  const bool is_own = is_programs_mapping(caller);
  void* start = next.mmap(wanted, size, protection, flags, fd, offset);
  if (!is_own || start == MAP_FAILED) return start;
  // Without access, it only reserves addresses.
  if ((flags & MAP_ANONYMOUS) != 0 && protection != PROT_NONE) {
    tell_of_mapping(RecordKind::mapping, start, size);
  } else if ((flags & MAP_FIXED) != 0) {
    tell(RecordKind::unmap, start, size);
  }
  return start;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

OP_EXPORT void* mmap(void* wanted, size_t size, int protection, int flags, int fd,
                     off_t offset) noexcept {
  return map_memory(wanted, size, protection, flags, fd, offset, __builtin_return_address(0));
}

OP_EXPORT void* mmap64(void* wanted, size_t size, int protection, int flags, int fd,
                       off64_t offset) noexcept {
  return map_memory(wanted, size, protection, flags, fd, offset, __builtin_return_address(0));
}

OP_EXPORT int munmap(void* start, size_t size) noexcept {
  if (!is_programs_mapping(__builtin_return_address(0))) return next.munmap(start, size);
  tell(RecordKind::unmap, start, size, kMayFail);
  const int result = next.munmap(start, size);
  if (result != 0) tell(RecordKind::undo, start);
  return result;
}

OP_EXPORT void* mremap(void* start, size_t size, size_t new_size, int flags, ...) noexcept {
  constexpr int kDontUnmap = 4;  // MREMAP_DONTUNMAP
  va_list rest;
  va_start(rest, flags);
  void* wanted = (flags & (MREMAP_FIXED | kDontUnmap)) != 0 ? va_arg(rest, void*) : nullptr;
  va_end(rest);
  const bool is_own = is_programs_mapping(__builtin_return_address(0));
  if (is_own) tell(RecordKind::unmap, start, size, kMayFail);
  void* moved = next.mremap(start, size, new_size, flags, wanted);
  if (is_own && moved == MAP_FAILED) tell(RecordKind::undo, start);
  if (is_own && moved != MAP_FAILED) tell_of_mapping(RecordKind::moved_mapping, moved, new_size);
  return moved;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace op::heap
