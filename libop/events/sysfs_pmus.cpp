#include "libop/events/sysfs_pmus.h"

#include <unistd.h>

#include <algorithm>

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/events/sysfs_files.h"

namespace op {
namespace {

// Without the EVENT.scale and EVENT.unit files.
std::vector<std::string> listed_events(const SysfsPmu& pmu) {
  std::vector<std::string> names = sorted_entries(pmu.directory / "events");
  std::erase_if(names, [](const std::string& name) { return !is_plain_word(name); });
  return names;
}

// `format` is like "config:0-7,32-35": the bits that take the value, lowest first.
bool deposit_bits(perf_event_attr& attr, std::string_view format, uint64_t value) {
  const std::vector<std::string> parts = split(format, ':');
  if (parts.size() != 2) return false;
  __u64* field = nullptr;
  if (parts[0] == "config") field = &attr.config;
  if (parts[0] == "config1") field = &attr.config1;
  if (parts[0] == "config2") field = &attr.config2;
  const auto bits = parse_range_list(parts[1]);
  if (field == nullptr || !bits) return false;
  for (const int bit : *bits) {
    if (bit > 63) return false;
    *field |= (value & 1) << bit;
    value >>= 1;
  }
  return value == 0;
}

std::optional<Encoding> encode_terms(const SysfsPmu& pmu, std::string_view terms) {
  Encoding encoding = pmu.encoding(0);
  for (const std::string& term : split(terms)) {
    const size_t equals = term.find('=');
    const std::string key(trim(term.substr(0, equals)));
    const auto value =
        equals == std::string::npos ? 1 : parse_decimal_or_hex(term.substr(equals + 1));
    if (!value || !is_plain_word(key)) return std::nullopt;
    const std::string format =
        key.starts_with("config") ? key + ":0-63" : read_attribute(pmu.directory / "format" / key);
    if (!deposit_bits(encoding.attr, format, *value)) return std::nullopt;
  }
  return encoding;
}

Event sysfs_event(const SysfsPmu& pmu, std::string name, std::string_view terms) {
  return {.name = std::move(name),
          .description = fmt::format("Event {} of the kernel's {} PMU", terms, pmu.name),
          .count = 100'000,
          .min_count = 500,
          .needs_pmu = pmu.is_core};
}

void read_scale(Event& event, const SysfsPmu& pmu, const std::string& listed) {
  const Path events = pmu.directory / "events";
  const double scale = parse_real(read_attribute(events / (listed + ".scale"))).value_or(1);
  event.scale = scale > 0 ? scale : 1;
  event.scaled_unit = printable(read_attribute(events / (listed + ".unit")));
  if (!event.scaled_unit.empty()) event.description += ", in " + event.scaled_unit;
}

// A core and an uncore event of one name are different things, and so are two scales.
bool can_be_summed(const Event& a, const Event& b) {
  return a.needs_pmu == b.needs_pmu && a.scale == b.scale && a.scaled_unit == b.scaled_unit;
}

// The codes that the driver would list if the core had them. It hides SW_INCR and CHAIN.
bool kernel_can_list(const SysfsPmu& pmu, uint64_t code) {
  struct Range {
    uint64_t first, last;
  };
  constexpr Range kAlways[] = {{0x01, 0x1d}, {0x1f, 0x30}};
  constexpr Range kWithCaps[] = {
      {0x31, 0x3f}, {0x4000, 0x4006}, {0x4009, 0x400b}, {0x4020, 0x4022}, {0x4024, 0x4026}};
  const auto holds = [&](const Range& range) { return code >= range.first && code <= range.last; };
  // A driver that is recent enough to have caps/ knows the later events.
  return std::any_of(std::begin(kAlways), std::end(kAlways), holds) ||
         (std::any_of(std::begin(kWithCaps), std::end(kWithCaps), holds) &&
          access((pmu.directory / "caps").c_str(), F_OK) == 0);
}

EventDefinition event_of_terms(const SysfsPmu& pmu, const std::string& terms) {
  const auto encoding = encode_terms(pmu, terms);
  if (!encoding) {
    fail("the terms \"{}\" do not fit the fields in {}", printable(terms),
         (pmu.directory / "format").string());
  }
  Event event = sysfs_event(pmu, pmu.name + "/" + terms + "/", terms);
  event.code = encoding->attr.config;
  return fixed_definition(std::move(event), {*encoding});
}

}  // namespace

Encoding SysfsPmu::encoding(uint64_t config) const {
  Encoding result = make_encoding(type, config);
  result.pmu = name;
  result.cpus = cpus;
  result.system_wide_only = system_wide_only;
  return result;
}

std::vector<SysfsPmu> read_sysfs_pmus(const Path& root) {
  const Path devices = root / "sys/bus/event_source/devices";
  std::vector<SysfsPmu> pmus;
  for (const std::string& name : sorted_entries(devices)) {
    SysfsPmu pmu{.directory = devices / name, .name = name};
    const auto type = parse_number<uint32_t>(read_attribute(pmu.directory / "type"));
    if (!type) continue;
    const std::string cores = read_attribute(pmu.directory / "cpus");
    const std::string packages = read_attribute(pmu.directory / "cpumask");
    pmu.type = *type;
    pmu.is_core = name == "cpu" || !cores.empty();
    // These two sample each CPU's own instructions, although they have a cpumask.
    const bool is_per_cpu = pmu.is_core || name.starts_with("arm_spe") || name.starts_with("ibs_");
    pmu.system_wide_only = !is_per_cpu && !packages.empty();
    pmu.cpus = parse_range_list(pmu.is_core ? cores : packages).value_or(std::vector<int>{});
    pmus.push_back(std::move(pmu));
  }
  // A lone core PMU also serves the CPUs that are offline now.
  const auto is_core = [](const SysfsPmu& pmu) { return pmu.is_core; };
  if (std::count_if(pmus.begin(), pmus.end(), is_core) == 1) {
    std::find_if(pmus.begin(), pmus.end(), is_core)->cpus.clear();
  }
  return pmus;
}

bool is_arm_core(const SysfsPmu& pmu) {
  return pmu.is_core && (pmu.name.starts_with("armv8") || pmu.name.starts_with("armv9"));
}

CodeSupport arm_code_support(const SysfsPmu& pmu, uint64_t code) {
  const std::vector<std::string> names = listed_events(pmu);
  bool lists_any = false;
  for (const std::string& name : names) {
    const auto listed = encode_terms(pmu, read_attribute(pmu.directory / "events" / name));
    if (listed && listed->attr.config == code) return CodeSupport::present;
    lists_any |= listed.has_value();
  }
  return lists_any && kernel_can_list(pmu, code) ? CodeSupport::absent : CodeSupport::unknown;
}

std::vector<std::string> sysfs_event_names(const std::vector<SysfsPmu>& pmus) {
  std::vector<std::string> names;
  for (const SysfsPmu& pmu : pmus) {
    for (const std::string& name : listed_events(pmu)) names.push_back(pmu.name + "/" + name + "/");
  }
  return names;
}

std::optional<EventDefinition> find_sysfs_event(const std::vector<SysfsPmu>& pmus,
                                                std::string_view name) {
  const std::vector<std::string> parts = split(name, '/');
  if (parts.empty() || parts.size() > 2) return std::nullopt;
  const bool has_no_terms = parts.size() == 1 && name.ends_with("//");
  const bool names_pmu = parts.size() == 2 || has_no_terms;
  Event event;
  std::vector<Encoding> encodings;
  for (const SysfsPmu& pmu : pmus) {
    if (names_pmu && !same_name(pmu.name, parts[0])) continue;
    if (has_no_terms) return event_of_terms(pmu, "");
    if (names_pmu && parts[1].find('=') != std::string::npos) return event_of_terms(pmu, parts[1]);
    for (const std::string& listed : listed_events(pmu)) {
      if (!same_name(listed, parts.back())) continue;
      const std::string terms = read_attribute(pmu.directory / "events" / listed);
      const auto encoding = encode_terms(pmu, terms);
      Event own = sysfs_event(pmu, names_pmu ? pmu.name + "/" + listed + "/" : listed, terms);
      read_scale(own, pmu, listed);
      if (!encoding || (!encodings.empty() && !can_be_summed(event, own))) continue;
      event = std::move(own);
      event.code = encoding->attr.config;
      encodings.push_back(*encoding);
    }
  }
  if (encodings.empty()) return std::nullopt;
  return fixed_definition(std::move(event), std::move(encodings));
}

}  // namespace op
