#include <algorithm>

#include "libop/base/percentage.h"
#include "libop/base/program/program.h"
#include "libop/base/text.h"
#include "pe_counting/counting.h"

namespace op {
namespace {

void choose_target(CountTarget& target, CountMode mode, const std::string& list = "") {
  if (target.mode != CountMode::command && target.mode != mode) {
    fail("give only one of --process-list, --thread-list, --cpu-list and --system-wide");
  }
  target.mode = mode;
  if (mode == CountMode::system) return;
  const auto ids = parse_range_list(list);
  if (!ids || ids->empty()) fail("\"{}\" is not a list of numbers, such as 2,4-7", printable(list));
  target.ids.insert(target.ids.end(), ids->begin(), ids->end());
  std::sort(target.ids.begin(), target.ids.end());
  target.ids.erase(std::unique(target.ids.begin(), target.ids.end()), target.ids.end());
}

void separate(CountSettings& settings, CountRows rows) {
  if (settings.rows != CountRows::total && settings.rows != rows) {
    fail("give only one of --separate-thread and --separate-cpu");
  }
  settings.rows = rows;
}

void declare_classic_options(Options& options, CountSettings& settings) {
  CountTarget& target = settings.target;
  options.flag({"system-wide", 's'}, "count on every CPU",
               [&] { choose_target(target, CountMode::system); });
  options.value({"cpu-list", 'C'}, "CPUS", "count on these CPUs, such as 2,4-7",
                [&](const std::string& list) { choose_target(target, CountMode::cpus, list); });
  options.value(
      {"process-list", 'p'}, "PIDS", "count in these processes and their children",
      [&](const std::string& list) { choose_target(target, CountMode::processes, list); });
  options.value({"thread-list", 'r'}, "TIDS", "count in these threads alone",
                [&](const std::string& list) { choose_target(target, CountMode::threads, list); });
  options.value({"events", 'e'}, "EVENTS", "NAME[:MASK[:KERNEL[:USER]]],...; ophelp lists them",
                [&](const std::string& list) { settings.events.push_back(list); });
  options.flag({"separate-thread", 't'}, "a row for each thread of a process or thread list",
               [&] { separate(settings, CountRows::by_thread); });
  options.flag({"separate-cpu", 'c'}, "a row for each CPU",
               [&] { separate(settings, CountRows::by_cpu); });
  options.value({"time-interval", 'i'}, "MS[:TIMES]", "print the increase every MS milliseconds",
                [&](const std::string& text) { set_count_interval(settings, text); });
  options.flag({"brief-format", 'b'}, "print EVENT,COUNT,PERCENT lines",
               [&] { settings.format = CountFormat::brief; });
  options.value({"output-file", 'f'}, "FILE", "write the results there", settings.output_file);
  options.flag({"verbose", 'V'}, "show how each event is encoded", settings.verbose);
}

void declare_added_options(Options& options, CountSettings& settings) {
  options.begin_additions();
  options.flag({"detailed"}, "count a standard set, and derive rates from it", settings.detailed);
  options.value({"repeat"}, "N", "run the command N times; give the mean and spread",
                [&](const std::string& text) {
                  settings.repeat = parse_number<unsigned>(text).value_or(0);
                  if (settings.repeat == 0)
                    fail("\"{}\" is not a positive number", printable(text));
                });
  options.value({"format"}, "FORMAT", "text, brief or json", [&](const std::string& name) {
    if (name != "text" && name != "brief" && name != "json") fail("give text, brief or json");
    settings.format = name == "json"    ? CountFormat::json
                      : name == "brief" ? CountFormat::brief
                                        : CountFormat::text;
  });
  options.value({"baseline"}, "FILE", "compare with an earlier --format=json result",
                settings.baseline_file);
  options.flag({"exit-status"}, "exit with the command's status", settings.pass_exit_status);
  options.begin_additions();
  options.value(
      {"fail-above"}, "PERCENT", "exit 3 if an event is this far above the baseline, beyond noise",
      [&](const std::string& text) { settings.fail_above_percent = parse_percentage(text); });
}

int run_ocount(const Arguments& arguments) {
  CountSettings settings;
  Options options({.name = "ocount",
                   .operands = "[COMMAND [ARGS]]",
                   .summary = "Counts events in a command, running tasks, CPUs or the system.",
                   .examples = "ocount --detailed ./a.out\n"
                               "ocount -e INSTRUCTIONS,BRANCH_MISSES --repeat=5 ./a.out\n"
                               "ocount --format=json -f before.json ./a.out\n"
                               "ocount --baseline=before.json --fail-above=5% ./a.out\n"
                               "ocount -e PAGE_FAULTS -p 1234 -i 1000",
                   .stop_at_operand = true});
  declare_classic_options(options, settings);
  declare_added_options(options, settings);
  const auto command = options.parse(arguments);
  if (!command) return 0;
  settings.target.command = *command;
  return count_events(settings, print_result, print_notice);
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
  return op::run_main("ocount", argc, argv, op::run_ocount);
}
