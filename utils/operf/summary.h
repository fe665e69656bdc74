#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libop/perf/held_child.h"
#include "libop/session/writing/session_writer.h"

namespace op {

// What was recorded, and how, for operf.log and --verbose.
std::string describe_recording(const RecordingInfo& recording);

std::string describe_ending(const Ending& ending);

struct Circumstances {
  bool command_is_off_limits = false;
  bool was_never_resumed = false;
  bool is_heap_only = false;
  std::vector<pid_t> left_running;  // by a command that has ended
  std::optional<std::string> waiting_notice;
};

// A line for each reason to doubt the profile, with its remedy.
std::vector<std::string> doubts_about(const Ledger& ledger, const Circumstances& circumstances);

}  // namespace op
