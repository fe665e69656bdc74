#pragma once

#include <optional>

#include "libop/base/files/unique_fd.h"

namespace op {

// What turns an ordinary process into the daemon. Call each before any thread is started.

// Gives up, for good, every capability that sampling and reading binaries do not need.
void drop_needless_capabilities();

// Gives a descriptor that is readable once SIGTERM or SIGINT has come.
UniqueFd catch_stop_signals();

// A fork whose parent waits until the child is ready or has failed. Until then the child keeps
// stderr, so that the caller sees why.
class Background {
 public:
  // In the parent, gives the status to exit with. In the child, gives nothing.
  std::optional<int> enter();
  // In the child: lets the parent go, and with it the caller's terminal or pipes.
  void report_ready();

 private:
  UniqueFd ready_;
};

}  // namespace op
