#pragma once

#include "libop/base/files/files.h"
#include "libop/session/reading/session_reader.h"

namespace op {

// Whether `directory` (SESSION_DIR/samples/NAME) holds sample files of OProfile 0.9.7 to 1.4.
bool is_legacy_session(const Path& directory);

// Reads them in place. Stacks are one frame deep, and calls are in Profile::arcs. JIT code that
// OProfile converted to a PID.jo file gets its names as saved symbols.
Session read_legacy_session(const Path& directory);

}  // namespace op
