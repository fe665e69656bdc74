#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "libop/base/addresses.h"

namespace op {

// An instruction whose runs are counted.
struct ProbeSite {
  FileOffset offset;
  uint8_t size = 1;
  bool is_entry = false;  // it runs once for each call, with the stack as the caller left it
  bool is_line = false;

  bool operator==(const ProbeSite&) const = default;
};

// What op-find-probes has found in one binary. Patterns are numbered as it was given them, and
// each text is one printable line.
struct ProbeList {
  using Remark = std::pair<uint32_t, std::string>;  // about a pattern

  std::vector<ProbeSite> sites;    // the entries first
  std::vector<uint32_t> matched;   // the patterns that have sites
  std::vector<Remark> near_names;  // for the others
  std::vector<Remark> obstacles;   // why a function of that name cannot be counted
  std::vector<std::string> notices;

  bool operator==(const ProbeList&) const = default;
};

std::string format_probe_list(const ProbeList& list);
// Nothing unless `text` is a whole list about that many patterns.
std::optional<ProbeList> parse_probe_list(std::string_view text, size_t patterns);

}  // namespace op
