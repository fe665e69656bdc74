#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "daemon/collect/batch.h"
#include "daemon/collect/processes/system_provider.h"
#include "daemon/collect/sample.h"
#include "daemon/unwind/stack_walker.h"
#include "libop/base/clock.h"
#include "libop/session/session_info.h"

namespace op {

// JIT code comes and goes, so counts that touch anonymous memory get buckets no wider than this.
inline constexpr uint64_t kAnonymousBucketNs = kMillisecondNs;

class Interpreters;

struct CollectorSettings {
  // frame_pointers takes the whole stack from the sample's call chain; dwarf takes only the
  // kernel's part from there, and unwinds the rest from the registers and the stack copy.
  UnwindMethod unwind = UnwindMethod::none;
  std::optional<Architecture> machine;  // that the registers are from; dwarf needs it
  uint32_t max_depth = kMaxStackDepth;
  uint32_t call_chain_limit = 127;  // a chain this long was cut by the kernel
  uint64_t bucket_ns = 10 * kMillisecondNs;
  // If not empty, only samples in these images, or of these applications, are kept.
  std::vector<std::string> image_filter;
  Interpreters* interpreters = nullptr;  // if any are looked for; it must outlive the collector
  // Picks the samples that fell in a probe. They are charged to [probes], and not to their stacks.
  std::function<bool(const Sample&, const AddressSpace&)> is_probe_cost;
};

// For whoever names JIT code or processes. Each is optional, and is called on the collector's
// thread.
struct ProcessHooks {
  // The process has mapped a jit-PID.dump file. The path is as that process sees it.
  std::function<void(const MappingRecord&)> on_jit_dump;
  // The first sample of the process that touches anonymous memory, since its fork or exec.
  std::function<void(int32_t pid, const std::vector<Forebear>&)> on_anonymous_code;
  // Its first sample, since its fork or exec.
  std::function<void(int32_t pid)> on_sampled;
  // Its last thread has ended.
  std::function<void(int32_t pid)> on_exit;
};

using TaskChange = std::variant<MappingRecord, NameRecord, ForkRecord, ExitRecord>;

// The loss of samples that were taken while it was not known what processes had mapped.
inline constexpr char kProcessRecordsLost[] = "process records lost";

struct Application;

// What it takes to charge a thread when the collector has forgotten it.
struct KeptTask {
  std::shared_ptr<Application> application;
  const void* program = nullptr;  // the same for all the tasks that run one binary
  std::string thread_name;
  uint64_t stamp = 0;
};

// A stack that the collector holds until the recording ends.
struct LastingStack {
  StackId id = 0;
  uint32_t depth = 0;
  bool is_new = false;
  bool touches_anonymous = false;
  uint64_t thread_stamp = 0;  // as in KeptTask
};
using FrameTest = std::function<bool(const ReadyFrame&)>;

// What some samples of one lasting stack come to.
struct Subtotal {
  MetricId metric = 0;
  StackId stack = 0;
  int32_t pid = -1;
  int32_t tid = -1;
  std::span<const Label> labels;
  uint64_t time_ns = 0;
  uint64_t span_ns = 0;  // of its time bucket
  uint64_t samples = 0;
  uint64_t weight = 0;
};

// Turns samples, and what processes do, into counts. They must come in time order. It reaches the
// system only through its provider, and one thread owns it.
class Collector {
 public:
  // `provider` must outlive it.
  Collector(CollectorSettings settings, SystemProvider& provider, ProcessHooks hooks = {});
  ~Collector();

  // False, with nothing charged, if the sample was recalled meanwhile.
  bool add(const Sample& sample);
  KeptTask keep(int32_t pid, int32_t tid);
  // For a sample with ready frames that are no code of the task's. It may come out of time order.
  void add(const Sample& sample, const KeptTask& task);
  // The sample's stack, with nothing charged. Nothing if it was recalled, or if what its process
  // has mapped is not known.
  std::optional<KeptStack> trace(const Sample& sample);
  // Charges that stack instead of the sample's own. It may come out of time order.
  void add(const Sample& sample, const KeptTask& task, const KeptStack& stack);
  // What a process has mapped; valid until the collector is next used.
  const AddressSpace& code_of(int32_t pid);
  SystemProvider& system();
  // For a source that adds samples up itself. The ledger takes the sample now, and no subtotal
  // changes it. Innermost frames that are plumbing are left out. Nothing if the sample is lost.
  std::optional<LastingStack> remember(const Sample& sample, const FrameTest& is_plumbing);
  void add(const Subtotal& subtotal, const KeptTask& task);
  // JIT code is named by the time of a count, so one of another time must do without it.
  StackId before_generated_code(StackId lasting);
  // `on_end` hears of each exec and exit of a process while its old program can still be kept.
  void watch_programs(std::function<void(int32_t pid, int32_t tid, uint64_t time_ns)> on_end);
  // Mappings of the kernel and of modules are ignored here: they are the provider's to know.
  void follow(uint64_t time_ns, const TaskChange& change);
  // Accounts for samples that were taken but cannot be charged.
  void lose(std::string_view cause, uint64_t samples);

  // Asks the provider about a running process now, in place of whatever was known of it.
  void adopt_process(int32_t pid, uint64_t time_ns);
  // For when process records were lost: each process is asked about again when it next appears.
  void forget_processes();
  // The same, at that time; until then no mapping can be trusted, so samples are lost.
  void lose_track_until(uint64_t time_ns);

  // What turns a record's time into time since the Unix epoch. Set it between batches.
  void set_clock_offset(int64_t offset_ns);
  // While set, samples keep only their innermost frame, under kTruncatedRoot.
  void shed_stacks(bool shed);
  // While set, samples are only counted as lost.
  void shed_samples(bool shed);

  // That of the batch under way, for losses and incidents that no record tells of.
  Ledger& ledger();
  // The rows of counts and stacks in that batch: a measure of its memory.
  size_t pending_rows() const;
  size_t process_count() const;                    // with those that have just ended
  std::vector<int32_t> running_processes() const;  // in ascending order

  Batch take_batch();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace op
