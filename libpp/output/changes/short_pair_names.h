#pragma once

#include <string>
#include <vector>

#include "libpp/compare/diff.h"

namespace op {

// By pair, the name that pictures show: the short one, unless --demangle chose a style.
std::vector<std::string> short_pair_names(const Diff& diff, const ProfileRequest& request);

}  // namespace op
