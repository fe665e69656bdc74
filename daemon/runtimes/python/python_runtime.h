#pragma once

#include <memory>

#include "daemon/collect/interpreters.h"
#include "daemon/sources/recorder_settings.h"

namespace op {

// Reads the frames of CPython processes. Null unless the settings ask for that.
std::unique_ptr<Interpreters> make_python_runtime(const RecorderSettings& settings, Notify notify);

// Reading frames costs more than a flat sample, so this lowers the default rate if the command or
// process is Python itself. `program` is the command's; it may be a version manager's script.
void suit_rate_to_python(RecorderSettings& settings, std::string_view program);

}  // namespace op
