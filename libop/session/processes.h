#pragma once

#include <cstdint>
#include <string>

#include "libop/session/session_info.h"

namespace op {

inline constexpr char kWholeSystem[] = "the whole system";  // as RunInfo::target has it

// Whether it is of running processes or the whole system, and not of a command.
bool is_service_run(const RunInfo& run);

// Empty if it is not known, or if `run` is kMerged and the runs disagree. It is not yet
// `printable`.
std::string command_line_of(const SessionInfo& info, int32_t run, int32_t pid);

// Leaves no argument of any process, the recorder and its command included.
void forget_command_lines(SessionInfo& info);

}  // namespace op
