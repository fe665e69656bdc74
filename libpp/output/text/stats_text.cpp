#include <absl/strings/str_join.h>

#include "libop/base/text.h"
#include "libpp/output/text/columns.h"
#include "libpp/output/text/text_report.h"
#include "libpp/report/notices.h"
#include "libpp/report/wording.h"
#include "libpp/select/sessions/runs.h"

namespace op {
namespace {

void write_fact(FieldWriter& out, std::string_view name, const std::string& value) {
  if (!trim(value).empty()) out.line(fmt::format("{}: {}", name, printable(trim(value))));
}

void write_machine(const SessionInfo& info, FieldWriter& out) {
  const MachineInfo& machine = info.machine;
  write_fact(out, "Format",
             info.legacy
                 ? fmt::format("OProfile's sample files, version {:#x}", info.format_version)
                 : fmt::format("version {}", info.format_version));
  write_fact(out, "Host", machine.host_name);
  write_fact(out, "Kernel", machine.kernel_release + " " + machine.architecture);
  std::string cpu = machine.cpu_model.empty() ? machine.cpu_name : machine.cpu_model;
  if (machine.cpu_count > 0) cpu += fmt::format(", {} CPUs", machine.cpu_count);
  if (machine.cpu_mhz > 0) cpu += fmt::format(", {:g} MHz", machine.cpu_mhz);
  write_fact(out, "CPU", cpu);

  std::string apart;
  for (const Dimension& each : info.dimensions()) {
    if (info.separation.contains(each.tag))
      apart += " " + (each.alias.empty() ? each.tag : each.alias);
  }
  write_fact(out, "Separated by", apart.empty() ? "none" : apart);
}

void write_events(const Selection& selection, FieldWriter& out) {
  std::vector<Amount> amounts(selection.info.metrics.size());
  for (const Count& count : selection.profile.counts) amounts[count.metric] += amount_of(count);
  for (MetricId id = 0; id < amounts.size(); ++id) {
    const Metric& event = selection.info.metrics[id];
    write_fact(out, "Event",
               fmt::format("{}:{}:{:#x}:{:d}:{:d}", event.name, event.count, event.unit_mask,
                           event.kernel, event.user));
    if (event.frequency_hz != 0)
      write_fact(out, "  rate", fmt::format("{} Hz", event.frequency_hz));
    if (event.kernel != event.user) {
      write_fact(out, "  sampled in", event.user ? "user space only" : "the kernel only");
    }
    write_fact(out, "  samples", std::to_string(amounts[id].samples));
    write_fact(out, "  weight", fmt::format("{} {}", amounts[id].weight, unit_name(event.unit)));
  }
}

std::string describe_unwinding(const RunInfo& run) {
  if (run.unwind == UnwindMethod::none) return "not recorded";
  if (run.unwind == UnwindMethod::frame_pointers) return "frame pointers";
  return fmt::format("DWARF, from a copy of {} bytes", run.stack_copy_bytes);
}

void write_run(const RunInfo& run, FieldWriter& out) {
  write_fact(out, "  recorder", run.recorder + " " + run.recorder_version);
  write_fact(out, "  command line", absl::StrJoin(run.command, " "));
  write_fact(out, "  target", run.target);
  if (run.start_ns != 0) {
    write_fact(out, "  started", format_local_time(run.start_ns));
    write_fact(out, "  duration", seconds_text(run_length_ns(run)));
  }
  if (!run.finished) write_fact(out, "  state", "still recording, or ended by a crash");
  write_fact(out, "  call stacks", describe_unwinding(run));
}

}  // namespace

void write_stats_text(const ResolvedProfile& profile, OutputStream& stream) {
  const Selection& selection = profile.selection();
  FieldWriter out(stream);
  for (const Path& directory : selection.directories) write_fact(out, "Session", directory);
  write_machine(selection.info, out);
  write_events(selection, out);
  const std::vector<RunInfo>& runs = selection.info.runs;
  for (size_t i = 0; i < runs.size(); ++i) {
    out.line(fmt::format("Run {}:", i + 1));
    write_run(runs[i], out);
    stream.write(format_ledger(runs[i].ledger));
  }
  if (runs.size() > 1) stream.write("All runs:\n" + format_ledger(selection.info.ledger()));
  for (const std::string& warning : selection.warnings) out.line("warning: " + warning);
  for (const std::string& notice : every_notice(profile)) out.line(notice);
}

}  // namespace op
