#pragma once

#include "utils/optop/command_line.h"

namespace op {

// Shows frames until the user, a signal, --iterations or the recording ends it. Gives the exit
// status.
int watch_profile(const TopRequest& request);

}  // namespace op
