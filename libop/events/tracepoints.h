#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libop/base/files/files.h"
#include "libop/events/definition.h"

namespace op {

// Where tracefs lists its events; empty if it is not mounted or may not be read.
Path tracepoint_directory(const Path& root);
std::vector<std::string> tracepoint_names(const Path& root);
// "SUBSYSTEM:NAME".
std::optional<EventDefinition> find_tracepoint(const Path& root, std::string_view name);

}  // namespace op
