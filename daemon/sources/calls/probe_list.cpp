#include "daemon/sources/calls/probe_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "daemon/sources/proc/words.h"
#include "libop/base/text.h"

namespace op {
namespace {

constexpr std::string_view kEndOfProbeList = "end\n";

bool read_probe_site(std::string_view kind, std::string_view line, ProbeList& list) {
  const auto offset = parse_number(take_word(line), 16);
  const auto size = parse_number<uint8_t>(take_word(line));
  if (!offset || !size) return false;
  list.sites.push_back({FileOffset(*offset), *size, kind != "line", kind != "entry"});
  return true;
}

bool read_probe_line(std::string_view line, size_t patterns, ProbeList& list) {
  const std::string_view kind = take_word(line);
  if (kind == "entry" || kind == "line" || kind == "both") return read_probe_site(kind, line, list);
  if (kind == "notice") {
    list.notices.emplace_back(trim(line));
    return true;
  }
  const auto pattern = parse_number<uint32_t>(take_word(line));
  if (!pattern || *pattern >= patterns) return false;
  if (kind == "matched") list.matched.push_back(*pattern);
  if (kind == "near") list.near_names.emplace_back(*pattern, trim(line));
  if (kind == "obstacle") list.obstacles.emplace_back(*pattern, trim(line));
  return kind == "matched" || kind == "near" || kind == "obstacle";
}

}  // namespace

std::string format_probe_list(const ProbeList& list) {
  std::string text;
  for (const ProbeSite& site : list.sites) {
    const char* kind = !site.is_line ? "entry" : site.is_entry ? "both" : "line";
    text += fmt::format("{} {:x} {}\n", kind, site.offset.value, site.size);
  }
  for (const uint32_t pattern : list.matched) text += fmt::format("matched {}\n", pattern);
  for (const auto& [pattern, name] : list.near_names) {
    text += fmt::format("near {} {}\n", pattern, name);
  }
  for (const auto& [pattern, why] : list.obstacles) {
    text += fmt::format("obstacle {} {}\n", pattern, why);
  }
  for (const std::string& notice : list.notices) text += fmt::format("notice {}\n", notice);
  return text.append(kEndOfProbeList);
}

std::optional<ProbeList> parse_probe_list(std::string_view text, size_t patterns) {
  ProbeList list;
  while (text != kEndOfProbeList) {
    const size_t end = text.find('\n');
    if (end == std::string_view::npos || !read_probe_line(text.substr(0, end), patterns, list)) {
      return std::nullopt;
    }
    text.remove_prefix(end + 1);
  }
  std::stable_partition(list.sites.begin(), list.sites.end(), std::mem_fn(&ProbeSite::is_entry));
  return list;
}

}  // namespace op
