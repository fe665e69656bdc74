#pragma once

#include "utils/opfleet/fleet_command.h"

// opreport and opdiff, on temporary sessions that hold just what their view needs.
namespace op::fleet {

int report_on_fleet(const Command& command);
int diff_on_fleet(const Command& command);

}  // namespace op::fleet
