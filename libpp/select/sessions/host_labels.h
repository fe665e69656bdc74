#pragma once

#include <string>

#include "libop/session/reading/session_reader.h"

// Sessions that were copied from several machines get `host` as a dimension.
namespace op {

// What a session calls its machine, or else its directory.
std::string host_of(const SessionInfo& info, const Path& directory);

// Does nothing to a session that has the dimension already.
void label_with_host(Session& session);

}  // namespace op
