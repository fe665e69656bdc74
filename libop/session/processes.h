#pragma once

#include <cstdint>
#include <string>

#include "libop/session/session_info.h"

namespace op {

// Empty if it is not known, or if `run` is kMerged and the runs disagree. It is not yet
// `printable`.
std::string command_line_of(const SessionInfo& info, int32_t run, int32_t pid);

// Leaves no argument of any process, the recorder and its command included.
void forget_command_lines(SessionInfo& info);

}  // namespace op
