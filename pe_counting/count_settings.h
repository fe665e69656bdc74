#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace op {

enum class CountMode { command, processes, threads, cpus, system };
enum class CountRows { total, by_thread, by_cpu };
enum class CountFormat { text, brief, json };

struct CountTarget {
  CountMode mode = CountMode::command;
  std::vector<std::string> command;
  std::vector<int> ids;  // processes, threads or CPUs

  bool is_cpu_wide() const { return mode == CountMode::cpus || mode == CountMode::system; }
};

struct CountSettings {
  CountTarget target;
  std::vector<std::string> events;
  bool detailed = false;
  CountRows rows = CountRows::total;
  uint64_t interval_ns = 0;     // 0: one result at the end
  uint64_t interval_limit = 0;  // 0: none
  unsigned repeat = 1;
  CountFormat format = CountFormat::text;
  std::string output_file;
  std::string baseline_file;
  std::optional<double> fail_above_percent;
  bool pass_exit_status = false;
  bool verbose = false;
};

// Takes "MS[:TIMES]".
void set_count_interval(CountSettings& settings, const std::string& text);

// Throws if two settings do not go together.
void check_count_settings(const CountSettings& settings);

}  // namespace op
