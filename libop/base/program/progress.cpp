#include "libop/base/program/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "libop/base/clock.h"

namespace op {

Progress::Progress(std::string label)
    : label_(std::move(label)),
      next_draw_ns_(isatty(STDERR_FILENO) != 0 ? monotonic_ns() + kSecondNs / 2 : UINT64_MAX) {}

Progress::~Progress() {
  if (drawn_) std::fputs("\r\033[K", stderr);
}

void Progress::update(uint64_t done, uint64_t total) {
  const uint64_t now_ns = monotonic_ns();
  if (now_ns < next_draw_ns_) return;
  next_draw_ns_ = now_ns + kSecondNs / 10;
  drawn_ = true;
  const std::string amount =
      total == 0 ? std::to_string(done) : fmt::format("{}%", done * 100 / total);
  std::fputs(fmt::format("\r\033[K{}: {}", label_, amount).c_str(), stderr);
}

}  // namespace op
