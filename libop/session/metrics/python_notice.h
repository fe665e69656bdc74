#pragma once

#include <optional>
#include <string>

#include "libop/session/ledger.h"

namespace op {

// If enough samples of Python lack its frames to matter: how many, why, and what to do. It has no
// full stop.
std::optional<std::string> python_notice(const Ledger& ledger);

}  // namespace op
