#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "daemon/collect/interpreters.h"
#include "daemon/collect/processes/covered_code.h"
#include "daemon/collect/processes/system_provider.h"

namespace op {

// What a process executed. The kernel announces an exec before it maps the new program, so the
// samples in between refer to one of these while it is still empty.
struct Application {
  std::shared_ptr<Binary> binary;
};

struct TrackedThread {
  std::string name;
  uint64_t stamp = 0;  // changes with its name or application, and is never used again
  bool running = false;
};

struct TrackedProcess {
  std::shared_ptr<AddressSpace> space = std::make_shared<AddressSpace>();  // copied on write
  std::shared_ptr<Application> application = std::make_shared<Application>();
  absl::flat_hash_map<int32_t, TrackedThread> threads;
  size_t running_threads = 0;
  bool application_is_certain = false;
  bool in_exec = false;  // its registers may still be the old program's
  bool was_sampled = false;
  bool ran_anonymous_code = false;
  bool has_generated_code = false;
  uint64_t known_since_ns = 0;
  std::vector<Forebear> forebears;  // the nearest first
  CoveredCode covered;
  std::shared_ptr<Interpreter> interpreter;
};

// Follows processes, threads and mappings through their records.
class ProcessTable {
 public:
  // Valid until the table is next used.
  struct Task {
    TrackedProcess& process;
    TrackedThread& thread;
  };

  explicit ProcessTable(SystemProvider& provider, Interpreters* interpreters = nullptr)
      : provider_(provider), interpreters_(interpreters) {}

  // Moves the clock on, which retires tasks that ended long enough ago.
  void advance(uint64_t time_ns);
  uint64_t now_ns() const { return now_ns_; }

  void apply(const MappingRecord& record);
  void apply(const NameRecord& record);
  void apply(const ForkRecord& record);
  // True if that was the last thread of its process.
  bool apply(const ExitRecord& record);

  // Any task has an entry, if only an empty one.
  Task find(int32_t pid, int32_t tid);
  TrackedProcess& adopt(int32_t pid);
  void clear() { processes_.clear(); }
  size_t size() const { return processes_.size(); }
  std::vector<int32_t> running() const;

 private:
  struct Retirement {
    uint64_t time_ns;
    int32_t pid;
    int32_t tid;
  };

  TrackedProcess& process(int32_t pid);
  TrackedProcess& restart(int32_t pid);
  void start_thread(TrackedProcess& process, int32_t tid, std::string_view name);
  std::shared_ptr<Binary> map(TrackedProcess& process, const MappingRecord& record);
  Mapping generated_mapping(const TrackedProcess& process, const MappingRecord& record);
  void restore_moved_code(TrackedProcess& process, int32_t tid);
  void choose_application(TrackedProcess& process, const MappingRecord& record,
                          std::shared_ptr<Binary> binary);

  SystemProvider& provider_;
  Interpreters* interpreters_;
  absl::flat_hash_map<int32_t, std::unique_ptr<TrackedProcess>> processes_;
  // Files of raw code, by path.
  absl::flat_hash_map<std::string, std::weak_ptr<Binary>> code_files_;
  size_t code_files_to_sweep_ = 0;
  std::deque<Retirement> retirements_;
  uint64_t now_ns_ = 0;
  uint64_t next_stamp_ = 1;
};

}  // namespace op
