#pragma once

#include <poll.h>

#include <memory>
#include <span>
#include <vector>

#include "daemon/collect/record_queue.h"
#include "daemon/sources/record_clock.h"
#include "daemon/sources/recorder_settings.h"
#include "libop/base/program/environment.h"
#include "libop/session/writing/session_writer.h"

namespace op {

// What a source is made from. All of it outlives the source.
struct SourceContext {
  const RecorderSettings& settings;
  const Notify& notify;
  const RecordClock& clock;              // that times every source's records
  MetricId first_metric = 0;             // its samples number its metrics from here
  Interpreters* interpreters = nullptr;  // null unless their frames are wanted
};

// Captures something about the profiled programs, and turns it into samples. What it captures waits
// in its queues until the recorder has merged those of all sources by time. The collecting thread
// makes and owns it; only rescue() is called from another.
class Source {
 public:
  virtual ~Source() = default;

  // Adds its metrics and dimensions, and what it knows of the run.
  virtual void declare(RecordingInfo& recording) const = 0;
  // Tells the collector how to read its stacks, if they need anything.
  virtual void configure(CollectorSettings& /*settings*/) const {}
  // Sets what a command needs in its environment, just before it starts.
  virtual void edit_environment(Environment& /*environment*/) const {}

  // Once, before any record is charged.
  virtual void meet(Collector& /*collector*/) {}

  // A source starts as RecorderSettings::starts_sampling() says.
  virtual void set_sampling(bool on) = 0;

  // Those that become readable when its queues want emptying.
  virtual void add_descriptors(std::vector<pollfd>& /*descriptors*/) const {}
  // Begins a pass. The queues must hold all that was captured before the call.
  virtual std::span<RecordQueue* const> refresh() = 0;
  // Gives the collector what the front of that queue stands for.
  virtual void charge(size_t queue, const TimedRecord& record, Collector& collector) = 0;
  // Ends a pass. Every source's records up to that time have been charged.
  virtual void finish_pass(uint64_t /*horizon_ns*/, Collector& /*collector*/) {}
  // Whether it captures faster than its queues are emptied.
  virtual bool is_behind() { return false; }

  // A few times a second, between passes.
  virtual void maintain(Collector& /*collector*/) {}
  // Before a flush: adds the losses and totals that no record tells of.
  virtual void settle(Collector& /*collector*/) {}
  // Last before a batch is taken: adds every count of its restated metrics.
  virtual void restate(Collector& /*collector*/) {}

  // For a source with buffers of a fixed size: how soon one can fill from empty.
  virtual uint64_t time_to_fill_ns() const { return kEndOfTime; }
  // Makes room in those buffers while the collecting thread is held up. It may run at any moment,
  // and must not wait for that thread or touch a file.
  virtual void rescue() {}
};

// Gives null, having opened and loaded nothing, if the settings do not ask for that source.
using SourceMaker = std::unique_ptr<Source> (*)(const SourceContext&);

// Every source, in the order of their metrics. Of two records with one time, the earlier source's
// is charged first.
std::span<const SourceMaker> all_sources();

}  // namespace op
