#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libpp/output/report.h"

// What the formats that other programs display have in common.
namespace op {

// The executable with the most samples; nothing if there are none.
std::optional<ImageId> busiest_application(const Profile& profile);

// What was profiled: its command line, else its busiest application. It is `printable`.
std::string profile_title(const Selection& selection);

// For a picture, which has room for one event: the first that has samples. Says so if there are
// more.
MetricId event_to_draw(const Report& report);

// The frames of a stack, and whether callers are missing above them.
struct UnrolledStack {
  std::vector<FrameId> frames;  // innermost first
  bool truncated = false;
};
UnrolledStack unroll_stack(const Profile& profile, StackId stack);

}  // namespace op
