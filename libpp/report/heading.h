#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libpp/select/selection.h"

namespace op {

// OProfile's heading: the CPU, each event and, if the classes differ in one dimension, each class.
// It also says where shares follow weight, what probes cost and what `time:` covers. The lines are
// `printable`.
std::vector<std::string> heading_lines(const Selection& selection);

// Whether it stands for the timer mode of old OProfile sessions.
bool is_timer_interrupt(const Metric& event);

// The executable with the most samples; nothing if there are none.
std::optional<ImageId> busiest_application(const Profile& profile);

// What was profiled: its command line, else its busiest application. It is `printable`.
std::string profile_title(const Selection& selection);

}  // namespace op
