#pragma once

#include <deque>
#include <future>
#include <memory>

#include "daemon/sources/calls/probes/bpf_counter.h"
#include "daemon/sources/calls/probes/probe_rings.h"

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
  // The kernel knows a link's process by the memory of its first thread. Once that has ended, the
  // closing of any link takes the same probes out of that process too. So links can be held open.
  void hold_links(bool on);
  bool has_too_many_to_hold() const { return has_too_many_to_hold_; }

 private:
  std::vector<UniqueFd> events_;
  std::optional<BpfOutputs> outputs_;
  uint64_t next_key_ = 1;
  std::deque<std::future<void>> closings_;
  std::vector<UniqueFd> held_;
  bool is_holding_ = false;
  bool has_too_many_to_hold_ = false;
};

}  // namespace op
