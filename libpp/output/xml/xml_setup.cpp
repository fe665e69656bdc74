#include "libpp/output/xml/xml_setup.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "libop/base/text.h"
#include "libpp/output/parts.h"
#include "libpp/report/heading.h"
#include "libpp/select/classes.h"

namespace op {
namespace {

int32_t highest_cpu(const Selection& selection) {
  int32_t highest = 0;
  for (const ClassKey& each : selection.classes) highest = std::max(highest, each.context.cpu);
  return highest;
}

void write_profile_attributes(const Report& report, pugi::xml_node profile) {
  const Selection& selection = report.profile.selection();
  const std::string_view cpu = selection.info.machine.cpu_type;
  set_attribute(profile, "schemaversion", "3.1");
  set_attribute(profile, "cputype", cpu.substr(0, cpu.find('/')));
  set_attribute(profile, "processor", base_name(cpu));
  if (highest_cpu(selection) > 0) {
    set_attribute(profile, "separatedcpus", int64_t{highest_cpu(selection)} + 1);
  }
  set_attribute(profile, "mhz", fmt::format("{:.2f}", selection.info.machine.cpu_mhz));
  std::string title = "opreport ";
  for (const std::string& argument : report.request.arguments) title += argument + " ";
  set_attribute(profile, "title", title);
}

// In OProfile's order.
std::vector<std::string> merged_tags(const Selection& selection) {
  using namespace dimension;
  std::vector<std::string> tags = {kLibrary, kCpu, kThread, kProcess, kUnitMask};
  std::erase_if(tags, [&](const std::string& tag) { return !selection.merged.contains(tag); });
  return tags;
}

void write_xml_options(const Report& report, pugi::xml_node options) {
  const ReportRequest& request = report.request;
  const auto list = [&](const char* name, const std::vector<std::string>& words) {
    if (!words.empty()) set_attribute(options, name, absl::StrJoin(words, ","));
  };
  const auto flag = [&](const char* name, bool value) {
    if (value) set_attribute(options, name, "true");
  };
  list("session", request.specification);
  flag("debuginfo", request.debug_info);
  flag("details", request.details);
  list("imagepath", request.profile.image_paths);
  list("merge", merged_tags(report.profile.selection()));
  flag("excludedependent", request.profile.select.exclude_dependent);
  list("excludesymbols", request.profile.exclude_symbols);
  list("includesymbols", request.profile.include_symbols);
}

void write_xml_events(const Selection& selection, pugi::xml_node setup) {
  const std::vector<MetricId> events = sampled_metrics(selection);
  if (events.size() == 1 && is_timer_interrupt(selection.info.metrics[events[0]])) {
    return set_attribute(setup.append_child("timersetup"), "rtcinterrupts", int64_t{0});
  }
  for (size_t id = 0; id < events.size(); ++id) {
    const Metric& event = selection.info.metrics[events[id]];
    const pugi::xml_node element = setup.append_child("eventsetup");
    set_attribute(element, "id", std::to_string(id));
    set_attribute(element, "eventname", event.name);
    set_attribute(element, "unitmask", std::to_string(event.unit_mask));
    set_attribute(element, "setupcount", std::to_string(event.count));
    if (const Measure measure(event); measure.is_weight())
      set_attribute(element, "unit", measure.unit());
  }
}

void append_label(pugi::xml_node parent, const Dimension& dimension, const DimensionValue& value) {
  if (value == DimensionValue()) return;
  const pugi::xml_node label = parent.append_child("label");
  set_attribute(label, "name", dimension.tag);
  const auto* number = std::get_if<int64_t>(&value);
  if (number == nullptr) return set_attribute(label, "value", dimension.show(value));
  set_attribute(label, "value", *number);
  if (!dimension.unit.empty()) set_attribute(label, "unit", dimension.unit);
}

XmlClasses write_xml_classes(const Selection& selection, pugi::xml_node profile) {
  const std::vector<MetricId> events = sampled_metrics(selection);
  const bool by_cpu = highest_cpu(selection) > 0;
  const bool has_masks = std::any_of(events.begin(), events.end(), [&](MetricId event) {
    return selection.info.metrics[event].unit_mask != 0;
  });
  const std::vector<const Dimension*> added = added_dimensions(selection);
  if (events.size() == 1 && !by_cpu && !has_masks && added.empty()) {
    return {std::vector<ClassId>(selection.classes.size()),
            {""},
            {Measure(selection.info.metrics[events[0]])}};
  }

  const auto key_of = [&](const ClassKey& each) {
    std::vector<DimensionValue> values;
    for (const Dimension* dimension : added) values.push_back(dimension->value_in(each.context));
    return std::tuple(each.context.cpu, each.metric, std::move(values));
  };
  std::map<decltype(key_of({})), ClassId> ids;
  for (const ClassKey& each : selection.classes) ids[key_of(each)];
  XmlClasses classes;
  pugi::xml_node list = profile.append_child("classes");
  for (auto& [key, id] : ids) {
    const auto& [cpu, metric, values] = key;
    id = classes.names.size();
    classes.measures.emplace_back(selection.info.metrics[metric]);
    classes.names.push_back(fmt::format("c{}", id));
    const pugi::xml_node element = list.append_child("class");
    set_attribute(element, "name", classes.names.back());
    if (by_cpu) set_attribute(element, "cpu", cpu);
    if (events.size() > 1) {
      set_attribute(element, "event",
                    std::find(events.begin(), events.end(), metric) - events.begin());
    }
    if (has_masks) {
      set_attribute(element, "mask", std::to_string(selection.info.metrics[metric].unit_mask));
    }
    for (size_t i = 0; i < added.size(); ++i) append_label(element, *added[i], values[i]);
  }
  for (const ClassKey& each : selection.classes) {
    classes.of_class.push_back(ids[key_of(each)]);
  }
  return classes;
}

}  // namespace

void set_attribute(pugi::xml_node element, const char* name, std::string_view value) {
  element.append_attribute(name) = printable(value).c_str();
}

void set_attribute(pugi::xml_node element, const char* name, int64_t value) {
  element.append_attribute(name) = static_cast<long long>(value);
}

XmlClasses write_xml_setup(const Report& report, pugi::xml_node profile) {
  write_profile_attributes(report, profile);
  write_xml_options(report, profile.append_child("options"));
  write_xml_events(report.profile.selection(), profile.append_child("setup"));
  return write_xml_classes(report.profile.selection(), profile);
}

}  // namespace op
