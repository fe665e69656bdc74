#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "daemon/collect/collector.h"
#include "daemon/sources/wall/lock_finder.h"
#include "daemon/sources/wall/sight.h"
#include "daemon/sources/wall/task_files.h"

namespace op {

// A thread that may be looked at.
struct Sleeper {
  TaskFiles files;
  uint32_t stack_bytes = 8192;  // to copy; it grows to what the thread needs
};

// Reads where a sleeping thread is and what it waits for, from /proc and its memory. The thread may
// wake at any moment, so the caller must check the result against the switch records.
class Onlooker {
 public:
  struct Settings {
    Architecture machine = Architecture::x86_64;
    bool wants_kernel = false;
    std::vector<std::string> image_filter;  // other processes are not read
  };

  explicit Onlooker(Settings settings);

  // Nothing if it is not asleep. `time_ns` is that of the last record that the collector has had.
  std::optional<Sight> look(Sleeper& sleeper, uint64_t time_ns, Collector& collector);
  std::optional<uint64_t> read_delay(Sleeper& sleeper);
  // For a wait that was never looked at.
  const Sight& unknown() const { return unknown_; }
  // The process has ended, or runs another program.
  void forget(int32_t pid) { locks_.forget(pid); }

 private:
  bool is_wanted(int32_t pid, Collector& collector) const;
  std::optional<Sight> look_from_outside(Sleeper& sleeper);
  const char* reason_for(const SleeperCall& call, char state, TaskFiles& files);
  const std::vector<uint64_t>& kernel_chain(TaskFiles& files, Collector& collector);
  std::optional<KeptStack> trace(Sleeper& sleeper, const SleeperCall& call, uint64_t time_ns,
                                 Collector& collector);
  std::string_view copy_stack(const Sleeper& sleeper, uint64_t stack_pointer);

  Settings settings_;
  Sight unknown_;
  LockFinder locks_;
  absl::flat_hash_map<std::string, std::vector<uint64_t>> kernel_chains_;  // by their text
  std::vector<char> text_;
  std::vector<char> stack_;
};

}  // namespace op
