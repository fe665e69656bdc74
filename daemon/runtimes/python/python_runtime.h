#pragma once

#include <memory>

#include "daemon/collect/interpreters.h"
#include "daemon/sources/recorder_settings.h"

namespace op {

// Reads the frames of CPython processes. Null unless the settings ask for that.
std::unique_ptr<Interpreters> make_python_runtime(const RecorderSettings& settings, Notify notify);

}  // namespace op
