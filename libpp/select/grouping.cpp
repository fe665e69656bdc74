#include "libpp/select/grouping.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "libop/base/error.h"
#include "libop/base/text.h"

namespace op {

Dimensions grouping_dimensions(const Dimensions& dimensions,
                               const std::vector<std::string>& words) {
  Dimensions known = dimensions;
  known.push_back({.tag = kApplicationTag,
                   .title = kApplicationTag,
                   .home = Dimension::Home::application,
                   .alias = "app"});
  for (Dimension& each : known) {
    if (each.tag == dimension::kProcess) each.alias = "pid";
    if (each.tag == dimension::kLibrary) each.alias = "binary";
  }
  Dimensions chosen;
  for (const std::string& word : words) {
    const auto find_by = [&](std::string Dimension::*name) {
      return std::ranges::find_if(
          known, [&](const Dimension& each) { return absl::EqualsIgnoreCase(each.*name, word); });
    };
    auto named = find_by(&Dimension::tag);
    if (named == known.end()) named = find_by(&Dimension::alias);
    if (named == known.end()) named = find_by(&Dimension::title);
    if (named == known.end()) {
      std::vector<std::string> names;
      for (const Dimension& each : known)
        names.push_back(each.heading.empty() ? each.tag : each.title);
      fail("--by: \"{}\" is not one of {}", printable(word), printable(absl::StrJoin(names, ", ")));
    }
    if (std::ranges::count(chosen, *named) == 0) chosen.push_back(*named);
  }
  return chosen;
}

DimensionSet dimensions_to_group_by(const Dimensions& grouping) {
  DimensionSet tags;
  for (const Dimension& each : grouping) {
    tags.insert(each.tag);
    // Another run may have used the same number for another task.
    if (each.tag == dimension::kProcess || each.tag == dimension::kThread) {
      tags.insert({dimension::kProcess, dimension::kRun});
    }
  }
  return tags;
}

}  // namespace op
