#pragma once

#include <poll.h>

#include <memory>
#include <optional>
#include <vector>

#include "daemon/sources/kernel/ring_queue.h"
#include "daemon/sources/recorder_settings.h"

namespace op {

// The CPU time of a thread that has ended, on one CPU.
struct TaskTime {
  int32_t pid = -1;
  int32_t tid = -1;
  int32_t cpu = -1;
  uint64_t cpu_ns = 0;
};

// Counts the CPU time that a command or process really uses, with its descendants, kernel time
// included. It is only a check on the samples, so whatever the kernel refuses is done without.
class TaskClocks {
 public:
  TaskClocks(const RecorderSettings& settings, RescueAllowance& allowance)
      : settings_(settings), allowance_(allowance) {}

  // Each descendant of those threads leaves a record for each of `cpus` as it ends.
  void open(const std::vector<pid_t>& threads, const std::vector<int>& cpus);
  void set_counting(bool on);
  uint64_t total_ns() const;

  // Refreshes the queues of those records, and adds them.
  void refresh(std::vector<RecordQueue*>& queues);
  void rescue();
  void add_descriptors(std::vector<pollfd>& descriptors) const;
  std::optional<TaskTime> decode(size_t queue, std::string_view record) const;

 private:
  struct Ends {
    Ends(int its_cpu, std::unique_ptr<RingBuffer> buffer, const perf_event_attr& attr,
         RescueAllowance& allowance)
        : cpu(its_cpu),
          ring(std::move(buffer)),
          queue(ring->reader(), RecordDecoder(attr), allowance) {}

    int cpu;
    std::unique_ptr<RingBuffer> ring;
    RingQueue queue;
  };

  bool open_with_rings(pid_t task, const std::vector<int>& cpus, size_t ring_bytes);
  UniqueFd open_counter(pid_t task, int cpu);

  const RecorderSettings& settings_;
  RescueAllowance& allowance_;
  bool can_stop_swaps_ = true;
  std::vector<UniqueFd> counters_;
  std::vector<UniqueFd> pins_;  // see open()
  std::vector<std::unique_ptr<Ends>> ends_;
};

}  // namespace op
