#pragma once

#include <optional>
#include <string>

#include "libpp/select/selection.h"

namespace op {

// A notice, if the two totals of a metric differ so much that comparing shares misleads.
std::optional<std::string> unequal_totals_notice(const Selection& before, const Selection& after);

}  // namespace op
