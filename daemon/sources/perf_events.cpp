#include "daemon/sources/perf_events.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <ctime>

#include "libop/base/error.h"
#include "libop/perf/event_open.h"
#include "libop/perf/tasks.h"

namespace op {

void time_by_record_clock(perf_event_attr& attr) {
  attr.sample_type |= PERF_SAMPLE_TIME;
  attr.sample_id_all = 1;
  attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
}

std::optional<uint64_t> read_count(const UniqueFd& event) {
  uint64_t count = 0;
  if (read(event.get(), &count, sizeof(count)) != sizeof(count)) return std::nullopt;
  return count;
}

uint64_t id_of_event(const UniqueFd& event, std::string_view what) {
  uint64_t id = 0;
  if (ioctl(event.get(), PERF_EVENT_IOC_ID, &id) != 0) fail_errno("identify", what);
  return id;
}

bool is_affordable(int fd) {
  return fd >= 0 && static_cast<size_t>(fd) < descriptor_limit() / 2;
}

UniqueFd pin_events_of(pid_t thread) {
  UniqueFd pin = open_event(dummy_event(), thread, kAnyCpu);
  if (!is_affordable(pin.get())) pin.reset();
  return pin;
}

}  // namespace op
