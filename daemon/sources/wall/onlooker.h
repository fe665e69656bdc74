#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "daemon/collect/collector.h"
#include "daemon/sources/record_clock.h"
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
    Interpreters* interpreters = nullptr;
  };

  // `clock` must outlive it.
  Onlooker(Settings settings, const RecordClock& clock);

  // Nothing if it is not asleep. `time_ns` is that of the last record that the collector has had.
  std::optional<Look> look(Sleeper& sleeper, uint64_t time_ns, Collector& collector);
  std::optional<SchedulerTimes> read_times(Sleeper& sleeper);
  // False if the image filter is sure to drop all of its time.
  bool is_wanted(int32_t pid, Collector& collector) const;
  // For a wait that was never looked at.
  const Sight& unknown() const { return unknown_; }
  // The process has ended, or runs another program.
  void forget(int32_t pid) { locks_.forget(pid); }
  void let_go_of_binaries() { locks_.let_go_of_binaries(); }

 private:
  // What must be read while the thread sleeps. The less time that takes, the shorter the sleeps
  // that can be seen, so all that can wait does. Its views last until the next look.
  struct Glimpse {
    SleeperCall call;
    std::string_view stack;
    std::string_view kernel_stack;
    FutexWords futex{};
    std::shared_ptr<const InterpretedStack> interpreted;
    const char* reason = nullptr;
    uint64_t end_ns = 0;
  };

  std::optional<Look> look_from_outside(Sleeper& sleeper, uint64_t begin_ns);
  Glimpse take_glimpse(Sleeper& sleeper, const SleeperCall& call);
  void copy_memory(const Sleeper& sleeper, Glimpse& glimpse);
  const char* reason_for(const SleeperCall& call, TaskFiles& files);
  const std::vector<uint64_t>& kernel_chain(std::string_view text, Collector& collector);
  std::optional<KeptStack> trace(const Sleeper& sleeper, const Glimpse& glimpse, uint64_t time_ns,
                                 Collector& collector);

  Settings settings_;
  const RecordClock& clock_;
  Sight unknown_;
  LockFinder locks_;
  absl::flat_hash_map<std::string, std::vector<uint64_t>> kernel_chains_;  // by their text
  std::vector<char> text_;
  std::vector<char> kernel_text_;
  std::vector<char> stack_;
};

}  // namespace op
