#pragma once

#include <string>

#include "libop/session/writing/session_directory.h"

namespace op {

// Throws unless `name` is a plain file name.
void check_session_name(const std::string& name);

// Throws, with the message that scripts read, if samples/NAME exists.
void check_session_name_is_free(const SessionDirectory& directory, const std::string& name);

// Renames samples/current to samples/NAME. Gives a notice if there was nothing to rename.
std::string save_session(const SessionDirectory& directory, const std::string& name);

}  // namespace op
