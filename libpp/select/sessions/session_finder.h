#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libop/base/error.h"
#include "libop/base/files/files.h"
#include "libpp/select/specification.h"

namespace op {

// The daemon's. An archive keeps its sessions under the same path.
inline constexpr char kSystemSessionDir[] = "/var/lib/oprofile";

// The directory that holds samples/. `option` is --session-dir; if neither that nor the
// specification says where to look, `notify` hears which was chosen.
Path find_session_dir(const Specification& specification, const std::string& option,
                      const Notify& notify);

// The directory of each session that is named and not excluded. Throws if one has no samples.
std::vector<Path> find_sessions(const Specification& specification, const Path& session_dir);

// The archive that a session's directory lies in, if it does.
std::optional<Path> archive_holding(const Path& session);

// The error that scripts know for a session without samples, followed by `detail`.
[[noreturn]] void fail_no_samples(const std::string& detail);

}  // namespace op
