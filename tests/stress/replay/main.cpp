// Feeds the recorder more CPUs and samples than this machine has, and prints what that cost.
#include "daemon/record/flusher.h"
#include "libop/base/program/program.h"
#include "libop/base/text.h"
#include "tests/stress/replay/day.h"
#include "tests/stress/replay/machine.h"

namespace op::stress {
namespace {

constexpr char kUsage[] =
    "usage: stress_replay SESSION_DIR CPUS SAMPLES flat|dwarf COMMAND...\n"
    "       stress_replay SESSION_DIR CPUS SAMPLES invented BINARY OFFSET FUNCTIONS STACKS\n"
    "       stress_replay SESSION_DIR 1 SAMPLES_PER_SECOND day BINARY OFFSET FUNCTIONS";

int run_replay(const Arguments& words) {
  const auto number = [&](size_t index) {
    const uint64_t value = index < words.size() ? parse_number(words[index]).value_or(0) : 0;
    if (value == 0) throw Error(kUsage).verbatim();
    return value;
  };
  if (words.size() < 5) throw Error(kUsage).verbatim();
  const std::string& mode = words[3];
  if (mode == "day") {
    record_a_day(words[0], {words[4], number(5), number(6)}, number(2));
    return 0;
  }
  const UnwindMethod unwind = mode == "flat"    ? UnwindMethod::none
                              : mode == "dwarf" ? UnwindMethod::dwarf
                                                : UnwindMethod::frame_pointers;
  const RecorderSettings settings{
      .scope = Scope::command,
      .events = select_sampling_events({"CPU_CLOCK"}, Scope::command, print_notice),
      .unwind = unwind};
  const SamplingPlan plan(settings, PerfPolicy::current(), print_notice);
  const uint64_t rate_hz = unwind == UnwindMethod::dwarf ? kLightRateHz : kFlatRateHz;
  const ReplaySettings replay_settings{words[0], number(1), number(2), rate_hz, unwind};
  const Script script = mode == "invented"
                            ? invent_stacks(plan, {words[4], number(5), number(6)}, number(7))
                            : capture(plan, {words.begin() + 4, words.end()});
  const ReplayCost cost = replay(replay_settings, plan, script);
  print_result(fmt::format(
      "rate_hz {}\ncollecting_ns {}\nflushing_ns {}\nlongest_flush_ns {}\nrows {}\nmax_rows {}\n",
      rate_hz, cost.collecting_ns, cost.flushing_ns, cost.longest_flush_ns, cost.rows, kMaxRows));
  return 0;
}

}  // namespace
}  // namespace op::stress

int main(int argc, char** argv) {
  return op::run_main("stress_replay", argc, argv, op::stress::run_replay);
}
