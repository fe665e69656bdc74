#include "daemon/sources/record_clock.h"

#include "libop/base/clock.h"
#include "libop/base/files/files.h"
#include "libop/base/text.h"

namespace op {

RecordClock::RecordClock() {
  const std::string text = try_read_file("/proc/self/timens_offsets").value_or("");
  const std::vector<std::string> words = split(text.substr(0, text.find('\n')), ' ');
  if (words.size() != 3 || words[0] != "monotonic") return;
  namespace_offset_ns_ = parse_number<int64_t>(words[1]).value_or(0) * int64_t{kSecondNs} +
                         parse_number<int64_t>(words[2]).value_or(0);
}

uint64_t RecordClock::now_ns() const {
  return monotonic_ns() - static_cast<uint64_t>(namespace_offset_ns_);
}

int64_t RecordClock::epoch_offset_ns() const {
  // Being preempted between two readings would shift a whole batch.
  for (int attempt = 0;; ++attempt) {
    const uint64_t before_ns = now_ns();
    const uint64_t wall_ns = wall_clock_ns();
    if (now_ns() - before_ns < 20'000 || attempt == 8)
      return static_cast<int64_t>(wall_ns - before_ns);
  }
}

}  // namespace op
