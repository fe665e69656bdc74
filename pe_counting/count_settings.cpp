#include "pe_counting/count_settings.h"

#include <algorithm>

#include "libop/base/clock.h"
#include "libop/base/error.h"
#include "libop/base/text.h"

namespace op {

void set_count_interval(CountSettings& settings, const std::string& text) {
  const size_t colon = text.find(':');
  const auto ms = parse_number<uint32_t>(text.substr(0, colon));
  const auto times = colon == std::string::npos ? 0 : parse_number(text.substr(colon + 1));
  if (!ms || *ms == 0 || !times || (colon != std::string::npos && *times == 0)) {
    fail("\"{}\" is not MS[:TIMES] with positive numbers", printable(text));
  }
  const uint64_t tenths = std::max<uint64_t>((uint64_t{*ms} + 50) / 100, 1);
  settings.interval_ns = tenths * 100 * kMillisecondNs;
  settings.interval_limit = *times;
}

void check_count_settings(const CountSettings& settings) {
  const CountMode mode = settings.target.mode;
  if (mode == CountMode::command && settings.target.command.empty()) {
    fail("give a command, or one of --process-list, --thread-list, --cpu-list and --system-wide");
  }
  if (mode != CountMode::command && !settings.target.command.empty()) {
    fail("a command cannot be combined with a process, thread or CPU list or --system-wide");
  }
  if (settings.rows == CountRows::by_thread && mode != CountMode::processes &&
      mode != CountMode::threads) {
    fail("--separate-thread needs --process-list or --thread-list");
  }
  if (mode != CountMode::command && (settings.repeat > 1 || settings.pass_exit_status)) {
    fail("{} needs a command to run", settings.repeat > 1 ? "--repeat" : "--exit-status");
  }
  if (settings.interval_ns != 0 && (settings.repeat > 1 || !settings.baseline_file.empty())) {
    fail("--time-interval cannot be combined with --repeat or --baseline");
  }
  if (settings.fail_above_percent && settings.baseline_file.empty()) {
    fail("--fail-above needs --baseline=FILE to compare with");
  }
}

}  // namespace op
