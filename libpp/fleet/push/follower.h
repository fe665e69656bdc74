#pragma once

#include "libpp/fleet/push/pusher.h"

namespace op::fleet {

struct FollowRequest {
  Path session;  // SESSION_DIR/samples/current, which need not exist yet
  Origin origin;
  SearchPaths paths;
  uint32_t interval_s = kMinuteS;  // under a minute, the minute being recorded is sent each time
};

// Sends what is recorded there, session after session, until SIGTERM or SIGINT, and then the rest.
// It outlasts an Outage, and after its first success any other failure. False if samples remain.
bool follow(const Store& store, const FollowRequest& request, const Notify& notify);

}  // namespace op::fleet
