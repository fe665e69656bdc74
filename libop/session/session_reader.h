#pragma once

#include <functional>
#include <string>
#include <vector>

#include "libop/base/files.h"
#include "libop/session/profile.h"
#include "libop/session/read_plan.h"
#include "libop/session/session_info.h"

namespace op {

struct Session {
  Path directory;  // SESSION_DIR/samples/NAME
  SessionInfo info;
  Profile profile;
  std::vector<std::string> warnings;  // one for each damaged file that was skipped
};

// Whether `directory` holds a session in our own format, sound or not.
bool is_native_session(const Path& directory);

// Reads everything up to the last flush, even while a recorder writes. Throws if the manifest is
// damaged or from a newer release.
Session read_session(const Path& directory, const ReadPlan& plan = {});

// As read_session, but only how the session describes itself.
SessionInfo read_session_info(const Path& directory);

// Where a session keeps its copy of `image`, if it has one.
Path kept_image_path(const Path& directory, const Image& image);

}  // namespace op
