#include "libpp/report/heading.h"

#include <algorithm>

#include "libop/base/text.h"
#include "libpp/report/counted_code.h"
#include "libpp/report/measure.h"
#include "libpp/select/classes.h"

namespace op {
namespace {

std::string cpu_line(const MachineInfo& machine) {
  const std::string& name = machine.cpu_name.empty() ? machine.cpu_model : machine.cpu_name;
  std::string line = "CPU: " + (name.empty() ? "unknown" : printable(name));
  if (machine.cpu_mhz > 0) line += fmt::format(", speed {:g} MHz (estimated)", machine.cpu_mhz);
  return line;
}

std::string event_line(const Metric& event) {
  if (is_timer_interrupt(event)) return "Profiling through timer interrupt";
  if (Measure(event).is_weight()) {
    const std::string meaning = event.description.empty() ? "" : " (" + event.description + ")";
    return printable(
        fmt::format("Measured {}{} {}", event.name, meaning, describe_measuring(event)));
  }
  const std::string& mask = event.unit_mask_description;
  return printable(
      fmt::format("Counted {} events ({}) with a unit mask of 0x{:02x} ({}) count {}", event.name,
                  event.description.empty() ? event.name : event.description, event.unit_mask,
                  !mask.empty() ? mask : (event.unit_mask == 0 ? "No unit mask" : "multiple flags"),
                  event.count));
}

std::string class_line(const ClassKey& key, const Dimension& dimension) {
  const std::string value = dimension.show(dimension.value_in(key.context));
  return printable(dimension.heading.empty()
                       ? fmt::format("Samples with {} {}", dimension.title, value)
                       : fmt::format("{} {}", dimension.heading, value));
}

}  // namespace

bool is_timer_interrupt(const Metric& event) {
  return event.name == "TIMER" && event.count == 0;
}

// op2calltree takes a line that starts with a hexadecimal digit for the first row.
std::vector<std::string> heading_lines(const Selection& selection) {
  std::vector<std::string> lines = {cpu_line(selection.info.machine)};
  const std::vector<MetricId> events = sampled_metrics(selection);
  for (const MetricId event : events) lines.push_back(event_line(selection.info.metrics[event]));
  const std::vector<const Dimension*> split = split_dimensions(selection);
  if (split.size() == 1 && split[0]->in_context()) {
    for (const ClassKey& each : selection.classes) lines.push_back(class_line(each, *split[0]));
  }
  for (const MetricId event : events) {
    if (!selection.period_varied[event] || Measure(selection.info.metrics[event]).is_weight())
      continue;
    lines.push_back(fmt::format(
        "The period of {} varied, so its percentages follow weight (the sum of periods), not the "
        "number of samples",
        printable(selection.info.metrics[event].name)));
  }
  for (std::string& line : probe_cost_lines(selection)) lines.push_back(std::move(line));
  if (selection.time) {
    lines.push_back(fmt::format("Time: {} to {}", format_local_time(selection.time->begin_ns),
                                format_local_time(selection.time->end_ns)));
  }
  return lines;
}

std::optional<ImageId> busiest_application(const Profile& profile) {
  if (profile.counts.empty()) return std::nullopt;
  std::vector<uint64_t> samples(profile.images.size());
  for (const Count& count : profile.counts) {
    samples[profile.contexts[count.context].application] += count.samples;
  }
  return std::max_element(samples.begin(), samples.end()) - samples.begin();
}

std::string profile_title(const Selection& selection) {
  for (const RunInfo& run : selection.info.runs) {
    if (!run.target.empty()) return printable(run.target);
  }
  const std::optional<ImageId> image = busiest_application(selection.profile);
  return image ? printable(base_name(selection.profile.images[*image].path)) : "no samples";
}

}  // namespace op
