#pragma once

#include "libop/session/reading/read_plan.h"
#include "libpp/select/selection.h"

namespace op {

// The least that must be read to select and show what is asked for. `selection` needs only its
// specification and what describe_sessions() gives it.
ReadPlan plan_reading(const Selection& selection, const SelectOptions& options);

}  // namespace op
