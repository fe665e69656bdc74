#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/runtimes/launch/jit_flags.h"
#include "daemon/sources/recorder_settings.h"
#include "libop/base/program/options.h"
#include "libop/session/writing/session_directory.h"
#include "utils/operf/process_choice.h"

namespace op {

struct OperfRequest {
  Arguments arguments;  // as typed
  Arguments command;
  std::vector<std::string> event_lists;
  ProcessChoice processes;
  RecorderSettings settings;  // all but the events and the pids

  std::string session_dir = kDefaultSessionDir;
  bool append = false;
  DimensionSet separation = default_separation();

  uint64_t delay_ns = 0;
  uint64_t duration_ns = 0;  // 0 is no limit
  unsigned repeat = 0;       // 0 is one run that is no series
  bool follow = false;       // the command's descendants to their end
  bool start_paused = false;
  bool pausable = false;  // by SIGUSR2, which otherwise goes to the command
  JitFlagPolicy jit_flags = JitFlagPolicy::named;
  bool attach_java = false;
  bool pass_exit_status = false;
  bool verbose = false;
};

// Nothing once --help, --usage or --version has been answered.
std::optional<OperfRequest> parse_operf_arguments(const Arguments& arguments);

}  // namespace op
