#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libop/base/error.h"
#include "libop/base/program/options.h"
#include "libop/session/dimension.h"
#include "libpp/select/time/time_range.h"

namespace op {

// Which samples a report is about. An empty list allows everything.
struct Specification {
  using Patterns = std::vector<std::string>;
  using Numbers = std::vector<int64_t>;

  Arguments words;  // as typed
  std::string archive;
  std::string session_dir;  // takes the place of --session-dir
  std::vector<std::string> sessions;
  std::vector<std::string> excluded_sessions;
  Patterns any_images;  // bare words: an application or a library
  Patterns applications;
  Patterns excluded_applications;
  Patterns libraries;
  Patterns excluded_libraries;
  Patterns thread_names;
  Patterns commands;
  std::vector<std::string> events;
  Numbers counts;
  Numbers unit_masks;
  // By the tag of a dimension of contexts. Text is a glob.
  std::map<std::string, std::vector<DimensionValue>> values;
  std::optional<TimeRange> time;
};

// `COMMON { A } { B }` has A as its baseline; both halves include COMMON.
struct Comparison {
  Specification profile;
  std::optional<Specification> baseline;
};

// Both throw Error, naming the word that is wrong. The first refuses braces. A word for a dimension
// that is not among `dimensions` is taken for an image.
Specification parse_specification(const Arguments& words,
                                  const Dimensions& dimensions = built_in_dimensions());
Comparison parse_comparison(const Arguments& words);

// For a whole command line, before its options are parsed, which would take them out of their
// braces: makes --session-dir there a word of that side. `notify` hears of other options in braces.
Arguments bind_options_to_sides(const Arguments& arguments, const Notify& notify);

// The words that may come before a colon.
std::vector<std::string> specification_tags(const Dimensions& dimensions = built_in_dimensions());

// Reads again the words that name a dimension which only the session could tell of.
void explain_declared_tags(Specification& specification, const Dimensions& dimensions);

}  // namespace op
