#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libop/base/program/options.h"
#include "libop/session/profile.h"

namespace op::fleet {

// The part of a profile specification that the server applies. An empty list allows everything.
struct Query {
  using Globs = std::vector<std::string>;

  Globs hosts;
  std::map<std::string, Globs> labels;
  Globs events;
  std::optional<Interval> period;  // in whole minutes
  Arguments words;                 // those that it was made from

  // `labels_held` are KEY=VALUE.
  bool selects(const std::string& host, const std::vector<std::string>& labels_held,
               const std::string& event) const;
};

// Takes host:, label:, event: and time: out of `words`. Throws if one is malformed.
Query take_query(Arguments& words);

}  // namespace op::fleet
