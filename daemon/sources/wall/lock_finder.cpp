#include "daemon/sources/wall/lock_finder.h"

#include <cxxabi.h>
#include <elf.h>
#include <fmt/core.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <cerrno>
#include <csignal>

#include "daemon/unwind/unwind_table.h"
#include "libop/elf/symbols/raw_symbols.h"
#include "libop/session/metrics/waiting.h"

namespace op {
namespace {

constexpr uint32_t kFutexLockPi2 = 13;  // Linux 5.14

bool is_thread_of(int32_t pid, int64_t tid) {
  return tid > 0 && tid <= FUTEX_TID_MASK &&
         (syscall(SYS_tgkill, pid, tid, 0) == 0 || errno == EPERM);
}

// Rust's older mangling is that of C++, with a hash as the last part.
std::string readable_variable(std::string_view symbol) {
  std::string name(symbol.substr(0, std::min(symbol.find('@'), symbol.find(".llvm."))));
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  if (plain) name = plain.get();
  constexpr size_t kHashBytes = sizeof("::h0123456789abcdef") - 1;
  if (name.size() > kHashBytes && name.rfind("::h") == name.size() - kHashBytes) {
    name.resize(name.size() - kHashBytes);
  }
  return name;
}

// `inner_bytes` is how far inside its lock the futex may lie.
std::optional<LockVariable> variable_at(const ElfFile& file, const std::string& path,
                                        LinkAddress address, uint64_t inner_bytes) {
  const auto holds = [&](const Section& section) {
    return (section.flags & SHF_WRITE) != 0 && section.range().contains(address);
  };
  const Section* table = file.find_section(".symtab");
  if (table == nullptr) table = file.find_section(".dynsym");
  if (table == nullptr || std::ranges::none_of(file.sections(), holds)) return std::nullopt;
  const RawSymbols symbols(file, *table);
  for (size_t index = 0; index < symbols.size(); ++index) {
    const RawSymbol symbol = symbols.without_name(index);
    const uint64_t offset = address - symbol.address;
    if (symbol.type != STT_OBJECT || offset >= symbol.size) continue;
    return LockVariable{readable_variable(symbols[index].name),
                        {path, symbol.address},
                        symbol.size <= inner_bytes ? 0 : offset};
  }
  return std::nullopt;
}

// A binary's variables follow its code, and only code is mapped for the collector.
std::optional<LockVariable> global_at(const AddressSpace& space, RuntimeAddress address,
                                      uint64_t inner_bytes) {
  const Mapping* code = space.last_before(address);
  const ElfFile* file = code != nullptr ? code->binary->elf() : nullptr;
  if (file == nullptr) return std::nullopt;
  for (const Segment& segment : file->segments().all()) {
    if (!segment.executable || segment.offset + segment.size <= code->offset ||
        segment.offset >= code->offset_of(code->end)) {
      continue;
    }
    const RuntimeAddress start = code->start + (segment.offset - code->offset);
    return variable_at(*file, code->binary->path(), segment.address + (address - start),
                       inner_bytes);
  }
  return std::nullopt;
}

// How glibc waits for a mutex. musl waits so for a condition, on a word in the waiter's own frame.
bool waits_as_for_mutex(int32_t pid, const SleeperCall& call, FutexWords words) {
  constexpr uint64_t kWaiterFrameBytes = 512;
  const uint32_t command = static_cast<uint32_t>(call.arguments[1]) & FUTEX_CMD_MASK;
  const bool is_in_frame = call.arguments[0] - call.stack_pointer < kWaiterFrameBytes;
  return command == FUTEX_WAIT && static_cast<uint32_t>(call.arguments[2]) == 2 &&
         (!is_in_frame || is_thread_of(pid, words.owner));
}

}  // namespace

bool is_futex_call(const SleeperCall& call) {
  return call.number == SYS_futex && !call.is_32_bit();
}

const char* lock_kind_of_function(std::string_view name) {
  struct Waiter {
    std::string_view part;  // of the name
    const char* kind;
  };
  static constexpr Waiter kWaiters[] = {
      {"pthread_mutex_", lock_kind::kMutex},
      {"lll_lock_wait_private", lock_kind::kMutex},  // malloc's and stdio's
      {"pthread_cond_", lock_kind::kCondition},
      {"pthread_rwlock_", lock_kind::kReadWrite},
      {"pthread_join", lock_kind::kJoin},
      {"join_np", lock_kind::kJoin},
      {"pthread_clockjoin", lock_kind::kJoin},
      {"pthread_barrier_", lock_kind::kBarrier},
      {"pthread_once", lock_kind::kOnce},
      {"cxa_guard_acquire", lock_kind::kOnce},
      {"sem_wait", lock_kind::kSemaphore},
      {"sem_timedwait", lock_kind::kSemaphore},
      {"sem_clockwait", lock_kind::kSemaphore},
      {"_M_futex_wait_until", lock_kind::kCondition},  // std::future
      // Rust's standard library, and parking_lot.
      {"5Mutex14lock_contended", lock_kind::kMutex},
      {"8RawMutex9lock_slow", lock_kind::kMutex},
      {"6RwLock14read_contended", lock_kind::kReadWrite},
      {"6RwLock15write_contended", lock_kind::kReadWrite},
      {"9RawRwLock", lock_kind::kReadWrite},
      {"7Condvar", lock_kind::kCondition},
      {"7Barrier4wait", lock_kind::kBarrier},
      {"4Once4call", lock_kind::kOnce},
      {"6thread4park", lock_kind::kCondition},
      {"6Thread4park", lock_kind::kCondition},
      {"4mpmc", lock_kind::kCondition},
      // Go parks its idle threads so.
      {"runtime.notesleep", lock_kind::kCondition},
      {"runtime.notetsleep", lock_kind::kCondition},
  };
  for (const auto& [part, kind] : kWaiters) {
    if (name.find(part) != std::string_view::npos) return kind;
  }
  return nullptr;
}

// A function that ends in a jump is on no stack, but its caller's instruction still names it.
LockFinder::FrameFacts LockFinder::facts_of(const ReadyFrame& frame) {
  const auto [found, is_new] = frames_.try_emplace(frame);
  UnwindTable* table = is_new ? frame.binary->unwind_table() : nullptr;
  if (table == nullptr) return found->second;
  const FileOffset offset(frame.place);
  const std::string name = table->name_at(offset - (frame.is_return_address ? 1 : 0));
  const char* kind = frame.is_return_address
                         ? lock_kind_of_function(table->target_of_call_before(offset).import)
                         : nullptr;
  return found->second = {kind != nullptr ? kind : lock_kind_of_function(name), name == "syscall",
                          name.find("6RwLock15write_contended") != std::string::npos};
}

LockFinder::FrameFacts LockFinder::facts_of(const KeptStack& stack) {
  constexpr size_t kDeepestWaiter = 5;
  bool is_raw_call = false;
  size_t depth = 0;
  for (const ReadyFrame& frame : stack.frames) {
    if (frame.binary->traits().is_kernel) continue;
    FrameFacts facts = facts_of(frame);
    facts.is_raw_call = is_raw_call |= facts.is_raw_call;
    if (facts.kind != nullptr || ++depth == kDeepestWaiter) return facts;
  }
  return {.is_raw_call = is_raw_call};
}

// Static variables of different files may have one name.
std::string LockFinder::distinct_name(const LockVariable& variable) {
  auto& places = namesakes_[variable.name];
  const auto index =
      static_cast<size_t>(std::ranges::find(places, variable.place) - places.begin());
  if (index == places.size()) places.push_back(variable.place);
  std::string name = variable.name;
  if (index != 0) name += fmt::format("#{}", index + 1);
  if (variable.offset != 0) name += fmt::format("+{:#x}", variable.offset);
  return name;
}

const std::string& LockFinder::name_of(int32_t pid, RuntimeAddress address, const char* kind,
                                       Collector& collector) {
  constexpr size_t kMostLocks = 1 << 16;
  constexpr uint64_t kLargestLockBytes = 56;
  auto& names = names_[pid];
  if (names.size() == kMostLocks) names.clear();
  std::string& name = names[address.value];
  if (!name.empty()) return name;
  const bool starts_lock = kind == lock_kind::kMutex || kind == lock_kind::kFutex;
  const std::optional<LockVariable> variable =
      global_at(collector.code_of(pid), address, starts_lock ? 0 : kLargestLockBytes);
  name = variable ? distinct_name(*variable) : fmt::format("#{}", ++last_number_);
  return name;
}

std::optional<AwaitedLock> LockFinder::find(int32_t pid, const SleeperCall& call, FutexWords words,
                                            const KeptStack& stack, Collector& collector) {
  if (!is_futex_call(call)) return std::nullopt;
  const auto operation = static_cast<uint32_t>(call.arguments[1]);
  const uint32_t command = operation & FUTEX_CMD_MASK;
  const auto value = static_cast<uint32_t>(call.arguments[2]);
  const bool inherits_priority = command == FUTEX_LOCK_PI || command == kFutexLockPi2;

  const FrameFacts facts = facts_of(stack);
  AwaitedLock lock{.kind = facts.kind};
  // A stripped static program has no names, but the C library's calls are distinctive. And a wait
  // for a condition ends with one for its mutex, inside the same function.
  const bool may_be_mutex = lock.kind == nullptr || lock.kind == lock_kind::kCondition;
  if (may_be_mutex &&
      (inherits_priority || (!facts.is_raw_call && waits_as_for_mutex(pid, call, words)))) {
    lock.kind = lock_kind::kMutex;
  } else if (lock.kind == nullptr) {
    const bool is_join = (operation & FUTEX_PRIVATE_FLAG) == 0 && is_thread_of(pid, value);
    lock.kind = is_join ? lock_kind::kJoin : lock_kind::kFutex;
  }

  // One lock may have two futexes side by side: for readers and writers, or to use in turn.
  RuntimeAddress address(call.arguments[0]);
  const bool has_two = lock.kind == lock_kind::kCondition || lock.kind == lock_kind::kReadWrite;
  if (has_two && !facts.is_raw_call) address = address - address.value % 8;
  if (facts.is_rust_writer) address = address - 4;
  lock.name = name_of(pid, address, lock.kind, collector);

  if (lock.kind == lock_kind::kMutex && !facts.is_raw_call) {
    const bool is_robust = (value & FUTEX_WAITERS) != 0;
    const uint32_t owner =
        inherits_priority || is_robust ? words.futex & FUTEX_TID_MASK : words.owner;
    if (words.futex != 0 && is_thread_of(pid, owner)) lock.holder = static_cast<int32_t>(owner);
  }
  return lock;
}

}  // namespace op
