#pragma once

#include <string>
#include <vector>

#include "daemon/sources/recorder_settings.h"

namespace op {

// Whether what is to be recorded includes a program whose stacks need the kernel's chain of frame
// pointers beside the copy. That must be settled before the first sample, and others should not pay
// for it. So it looks at every program that `command` names, and at those that run already.
bool needs_frame_chain(const RecorderSettings& settings, const std::vector<std::string>& command);

}  // namespace op
