#pragma once

#include <deque>
#include <future>
#include <memory>

#include "daemon/sources/calls/bpf_counter.h"
#include "daemon/sources/calls/probe_rings.h"

namespace op {

inline constexpr size_t kMostUprobes = 100'000;  // in one process

// Sets uprobes, each for one process: the kernel changes only that one's copy of the code. One
// thread at a time may use it, and remove the groups that it has made.
class Uprobes {
 public:
  explicit Uprobes(const ProbeRings& rings);

  // Null if the process has ended. A site that the kernel refuses has no address in the group.
  std::shared_ptr<ProbeGroup> set(pid_t pid, const Placement& placement);

  const BpfOutputs& outputs() const { return *outputs_; }
  // Closing a link sleeps for a tenth of a second or so, but many can sleep side by side.
  void close_soon(UniqueFd link);

 private:
  std::vector<UniqueFd> events_;
  std::optional<BpfOutputs> outputs_;
  uint64_t next_key_ = 1;
  std::deque<std::future<void>> closings_;
};

}  // namespace op
