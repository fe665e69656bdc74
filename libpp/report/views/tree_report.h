#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "libpp/report/views/call_paths.h"

namespace op {

enum class TreeDirection { callees, callers };

struct TreeOptions {
  TreeDirection direction = TreeDirection::callees;
  double threshold = 0;
  bool global_percent = false;  // shares are of all samples, also those that -i and -e drop
  bool collapse_recursion = false;
};

// The call tree. With -i, it starts at the functions that that names. Its rows are made as they are
// visited, since the tree of callers can be far larger than the profile.
class TreeReport {
 public:
  struct Row {
    uint32_t depth = 0;
    ImageId application = 0;
    std::optional<FunctionId> function;  // nothing in a row that stands for the application
    // The samples whose stacks have this path. `self` are those of them that were taken in this
    // row's function or, among callers, in the one at the top of the tree.
    Amounts total;
    Amounts self;
  };
  // Gives whether the rows under this one are wanted.
  using Visitor = std::function<bool(const Row&)>;

  // `profile` must have been resolved with `callers`, and must outlive it.
  TreeReport(const ResolvedProfile& profile, const TreeOptions& options);

  const Amounts& totals() const {
    return options_.global_percent ? profile_.totals_before_symbol_filter() : profile_.totals();
  }

  // Each row comes before its children, which are by descending total. Applications get rows if
  // there are several. `classes`, unless it is empty, says which classes to count.
  void walk(const Visitor& visit, const std::vector<bool>& classes = {}) const;

 private:
  class Walk;

  const ResolvedProfile& profile_;
  TreeOptions options_;
  CallPaths paths_;
};

}  // namespace op
