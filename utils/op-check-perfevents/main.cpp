#include <cerrno>

#include "libop/base/program/program.h"
#include "libop/events/catalog.h"
#include "libop/events/tracepoints.h"
#include "libop/perf/event_open.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

// Each answer comes from a real open. Empty means that it worked.
std::string why_timer_is_refused(const EventCatalog& catalog, pid_t task, bool in_kernel) {
  Event timer = catalog.resolve("CPU_CLOCK");
  timer.set_modes(in_kernel, true);
  perf_event_attr attr = timer.encodings[0].attr;
  attr.disabled = 1;
  const int cpu = task == kEveryTask ? online_cpus().front() : kAnyCpu;
  if (open_event(attr, task, cpu)) return {};
  return diagnose({errno, timer.name, attr, task});
}

std::string why_kernel_is_nameless() {
  const UniqueFd file = open_regular("/proc/kallsyms");
  std::string start(65536, '\0');
  // Per-CPU symbols come first and may really be at 0, so look for code.
  for (ssize_t size = 0; file && (size = read(file.get(), start.data(), start.size())) > 0;) {
    const std::string_view lines(start.data(), size);
    const size_t code = lines.find(" T ", 16);
    if (code == std::string_view::npos) continue;
    if (lines.substr(code - 8, 8) != "00000000") return {};
    break;
  }
  return "/proc/kallsyms hides its addresses. Run as root, or set kernel.kptr_restrict=0 and "
         "kernel.perf_event_paranoid=1 with sysctl";
}

std::string explain_access(const EventCatalog& catalog, const std::string& own_refusal) {
  const auto line = [](std::string_view subject, const std::string& refusal) {
    return fmt::format("{:21}{}\n", subject, refusal.empty() ? "yes" : "no: " + refusal + ".");
  };
  const std::string no_counters = catalog.why_uncountable(catalog.resolve("CYCLES"), try_event);
  const bool has_tracepoints = !tracepoint_directory("/").empty();
  return fmt::format("{:21}{} ({})\n", "CPU:", catalog.cpu().name, catalog.cpu().type) +
         line("Your own programs:", own_refusal) +
         line("Their kernel time:", why_timer_is_refused(catalog, kThisThread, true)) +
         line("The whole system:", why_timer_is_refused(catalog, kEveryTask, false)) +
         line("Kernel symbols:", why_kernel_is_nameless()) +
         line("Hardware events:", !no_counters.empty()  ? no_counters + ". CPU_CLOCK measures time"
                                  : own_refusal.empty() ? ""
                                                        : "not until you may profile at all") +
         line("Tracepoints:", has_tracepoints ? ""
                                              : "they need tracefs mounted on /sys/kernel/tracing, "
                                                "and the right to read it, which root has");
}

int run_check(const Arguments& arguments) {
  bool verbose = false;
  Options options({.name = "op-check-perfevents",
                   .summary = "Exits 0 if you can profile here.",
                   .examples = "op-check-perfevents -v"});
  options.flag({"verbose", 'v'}, "say what you can profile, and what to change for more", verbose);
  const auto operands = options.parse(arguments);
  if (!operands) return 0;
  if (!operands->empty()) fail("it takes no operands; see --help");

  const EventCatalog catalog;
  const std::string refusal = why_timer_is_refused(catalog, kThisThread, false);
  if (verbose) print_result(explain_access(catalog, refusal));
  return refusal.empty() ? 0 : 1;
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
  return op::run_main("op-check-perfevents", argc, argv, op::run_check);
}
