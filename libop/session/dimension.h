#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "libop/session/profile.h"

namespace op {

// The tags of the dimensions that every session has.
namespace dimension {
inline constexpr char kEvent[] = "event";
inline constexpr char kUnitMask[] = "unitmask";
inline constexpr char kLibrary[] = "lib";    // apart: a library is charged to whoever ran it
inline constexpr char kKernel[] = "kernel";  // apart: and so is the kernel
inline constexpr char kProcess[] = "tgid";
inline constexpr char kThread[] = "tid";
inline constexpr char kCpu[] = "cpu";
inline constexpr char kRun[] = "run";
inline constexpr char kTime[] = "time";
}  // namespace dimension

// One way in which counts differ, besides their stacks. Selection, --separate, --merge, columns,
// menus and labels all follow from these rows. A source declares one with the first three fields,
// and puts its values in the labels of contexts.
struct Dimension {
  enum class Home { context, application, metric, time };

  std::string tag;    // in a specification, after --separate and --merge, and over a column
  std::string title;  // in menus and sentences
  std::string unit;   // of a number, if it has one

  Home home = Home::context;
  int32_t Context::*field = nullptr;  // null: the value is one of the context's labels
  std::string alias;                  // another spelling for --separate and --merge
  std::string within;                 // the dimension that it subdivides
  std::string heading;                // OProfile's words for a column, before the value
  bool separates = true;              // whether --separate takes it
  bool merges = true;

  bool in_context() const { return home == Home::context; }
  DimensionValue value_in(const Context& context) const;
  // "3", "blocked" or "4096 bytes"; "all" for no value. It is not yet `printable`.
  std::string show(const DimensionValue& value) const;

  bool operator==(const Dimension&) const = default;
};

using Dimensions = std::vector<Dimension>;
using DimensionSet = std::set<std::string, std::less<>>;  // of tags

// Those of every session, in column order.
const Dimensions& built_in_dimensions();

// By tag or alias; null if there is none.
const Dimension* find_dimension(const Dimensions& dimensions, std::string_view word);

// Lower-case letters, digits, '-' and '_', and no built-in dimension's.
bool is_free_tag(std::string_view tag);

// Leaves in `context` only its application and the dimensions of `kept`.
void keep_only(const DimensionSet& kept, Context& context);

}  // namespace op
