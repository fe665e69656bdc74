#include "libpp/select/separation.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include "libop/base/text.h"

namespace op {
namespace {

std::vector<std::string> tags_taken(const Dimensions& dimensions, bool Dimension::*takes) {
  std::vector<std::string> tags;
  for (const Dimension& each : dimensions) {
    if (each.*takes) tags.push_back(each.tag);
  }
  return tags;
}

}  // namespace

DimensionSet merged_dimensions(const Dimensions& dimensions,
                               const std::vector<std::string>& words) {
  const std::vector<std::string> tags = tags_taken(dimensions, &Dimension::merges);
  DimensionSet merged;
  for (const std::string& typed : words) {
    const std::string word = absl::AsciiStrToLower(typed);
    const Dimension* named = find_dimension(dimensions, word);
    if (word == "all") {
      merged.insert(tags.begin(), tags.end());
    } else if (named != nullptr && named->merges) {
      merged.insert(named->tag);
    } else {
      fail("--merge: \"{}\" is not one of {}, all", printable(word), absl::StrJoin(tags, ", "));
    }
  }
  return merged;
}

DimensionSet separated_dimensions(const Selection& selection, const SelectOptions& options) {
  DimensionSet separated = selection.info.separation;
  for (const Dimension& each : selection.dimensions) {
    if (each.in_context() && !options.by.empty()) separated.erase(each.tag);
  }
  for (const std::string& typed : options.separate) {
    const std::string word = absl::AsciiStrToLower(typed);
    const Dimension* named = find_dimension(selection.dimensions, word);
    if (named == nullptr || !named->separates) {
      fail("--separate: \"{}\" is not one of {}", printable(word),
           absl::StrJoin(tags_taken(selection.dimensions, &Dimension::separates), ", "));
    }
    separated.insert(named->tag);
    // As in OProfile, the kernel is charged to applications only along with their libraries.
    if (named->tag == dimension::kKernel) separated.insert(dimension::kLibrary);
  }
  for (const Dimension& each : selection.dimensions) {
    if (!each.within.empty() && separated.contains(each.tag)) separated.insert(each.within);
  }
  return separated;
}

DimensionSet dimensions_apart(const Selection& selection, const DimensionSet& separated) {
  DimensionSet apart;
  for (const Dimension& each : selection.dimensions) {
    const bool merged =
        selection.merged.contains(each.tag) || selection.merged.contains(each.within);
    if (each.in_context() && separated.contains(each.tag) && !merged) apart.insert(each.tag);
  }
  return apart;
}

}  // namespace op
