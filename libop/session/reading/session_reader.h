#pragma once

#include <functional>
#include <string>
#include <vector>

#include "libop/base/files/files.h"
#include "libop/session/profile.h"
#include "libop/session/reading/read_plan.h"
#include "libop/session/session_info.h"

namespace op {

struct Session {
  Path directory;  // SESSION_DIR/samples/NAME
  SessionInfo info;
  Profile profile;
  std::vector<std::string> warnings;  // one for each damaged file that was skipped
  Coarsening coarsening;
};

// The earliest and the latest time bucket of some counts, and their samples.
struct Extent {
  Interval first{UINT64_MAX, UINT64_MAX};
  Interval last;
  uint64_t samples = 0;

  void add(const Extent& other);
};

// What a session's manifest alone can tell.
struct SessionOutline {
  SessionInfo info;
  std::optional<Extent> extent;  // not known if version 1 wrote some of the samples
};

// Whether `directory` holds a session in our own format, sound or not.
bool is_native_session(const Path& directory);

// Reads everything up to the last flush, even while a recorder writes. Throws if the manifest is
// damaged or from a newer release.
Session read_session(const Path& directory, const ReadPlan& plan = {});

// Throws as read_session does.
SessionOutline read_outline(const Path& directory);

// Where a session keeps its copy of `image`, if it has one.
Path kept_image_path(const Path& directory, const Image& image);

}  // namespace op
