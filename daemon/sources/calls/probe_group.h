#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "daemon/sources/calls/probe_catalog.h"

namespace op {

// Where the sites of one file are in one process.
struct Placement {
  std::shared_ptr<const ProbedFile> file;
  std::vector<RuntimeAddress> addresses;  // by site; 0 for one that gets no probe
};

// What calls have in common when only the first of them has a record.
struct CallKey {
  uint64_t probe = 0;   // see ProbeGroup::sites_by_key
  uint64_t period = 0;  // 0: every call has a record
  uint64_t return_address = 0;
  uint32_t thread = 0;
  uint32_t cpu = 0;

  auto operator<=>(const CallKey&) const = default;
};

// The probes of one placement, in a thread or in a whole process. The kernel keeps the totals apart
// from the records, so they stay exact when a ring overflows. Any thread may use it.
class ProbeGroup {
 public:
  ProbeGroup(pid_t process, pid_t thread, Placement where)
      : pid(process), tid(thread), placement(std::move(where)) {}
  virtual ~ProbeGroup() = default;

  // It is off at first.
  virtual void set_counting(bool on) = 0;
  virtual uint64_t hits(size_t site) const = 0;
  // Takes the probes out. The totals stay.
  virtual void remove() = 0;

  // Ends a period, after which each kind of call has a record again. Gives its number.
  virtual uint64_t end_period() { return 0; }
  // The calls that followed the one with that record.
  virtual uint64_t repeats(const CallKey& /*key*/) const { return 0; }
  virtual void forget_repeats(const CallKey& /*key*/) {}

  // These do not change once it has been made.
  const pid_t pid;
  const pid_t tid;  // kMerged for all the threads
  Placement placement;
  std::vector<std::pair<uint64_t, uint32_t>> sites_by_key;  // a uprobe's cookie, or an event's ID
};

}  // namespace op
