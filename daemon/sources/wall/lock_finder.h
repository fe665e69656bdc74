#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "daemon/collect/collector.h"
#include "daemon/sources/wall/task_files.h"

namespace op {

struct AwaitedLock {
  std::string name;
  const char* kind = nullptr;     // from op::lock_kind
  std::optional<int32_t> holder;  // a thread of the same process
};

// A futex, and what follows it if it is glibc's mutex.
struct FutexWords {
  uint32_t futex;
  uint32_t count;
  uint32_t owner;
};

// The global variable that a lock is, or is a part of.
struct LockVariable {
  std::string name;
  std::pair<std::string, LinkAddress> place;  // its binary, and where in that it starts
  uint64_t offset = 0;                        // of the lock
};

bool is_futex_call(const SleeperCall& call);

// The kind of lock that a function of this name, mangled or not, waits for; null if none.
const char* lock_kind_of_function(std::string_view name);

// Tells which lock a futex belongs to. Every library builds its locks on futexes, so the kind
// comes from the functions on the stack, and the name from the symbol that covers the futex.
class LockFinder {
 public:
  // Nothing unless the call waits on a futex.
  std::optional<AwaitedLock> find(int32_t pid, const SleeperCall& call, FutexWords words,
                                  const KeptStack& stack, Collector& collector);
  // Its addresses mean something else from now on.
  void forget(int32_t pid) { names_.erase(pid); }
  void let_go_of_binaries() { frames_.clear(); }

 private:
  struct FrameFacts {
    const char* kind = nullptr;
    bool is_raw_call = false;  // syscall(), which the C library's own locks do not use
    bool is_rust_writer = false;
  };

  std::string distinct_name(const LockVariable& variable);
  FrameFacts facts_of(const ReadyFrame& frame);
  FrameFacts facts_of(const KeptStack& stack);
  const std::string& name_of(int32_t pid, RuntimeAddress address, const char* kind,
                             Collector& collector);

  absl::flat_hash_map<ReadyFrame, FrameFacts> frames_;
  absl::flat_hash_map<int32_t, absl::flat_hash_map<uint64_t, std::string>> names_;  // by process
  absl::flat_hash_map<std::string, std::vector<decltype(LockVariable::place)>> namesakes_;
  uint64_t last_number_ = 0;
};

}  // namespace op
