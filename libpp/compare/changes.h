#pragma once

#include <vector>

#include "libpp/compare/diff.h"

namespace op {

struct ChangeRow {
  PairId function = 0;
  uint32_t depth = 0;  // in a tree
  Change self;
  Change total;  // with its callees, once for each sample

  bool significant() const { return self.significant() || total.significant(); }
};

// A source line as each side numbers it. It is not known() on a side where it has no samples.
struct LinePair {
  SourceLine before;
  SourceLine after;
};

// The intervals of a table's rows all hold at once, with the diff's confidence.
struct ChangeTable {
  enum class View { functions, tree, lines };

  View view = View::functions;
  std::vector<ChangeRow> rows;
  std::vector<LinePair> lines;  // by row, in that view
};

Change whole_change(const Diff& diff);

// The largest change of self cost first. With -i, only the functions that it names.
ChangeTable function_changes(const Diff& diff);
// Those that are `named`, by pair, or all of them if that is empty.
ChangeTable function_changes(const Diff& diff, const std::vector<bool>& named);

// Every call path of either side. Each row comes before its children, which have the largest
// change of total first. The rows of depth 0 are applications; with -i, the functions that it
// names come straight under them.
ChangeTable tree_changes(const Diff& diff);

// The lines of the one function that -i names, the largest change first. Lines pair off by their
// distance from the function's start. The sides must have been resolved with inline chains.
ChangeTable line_changes(const Diff& diff, const Notify& notify);

}  // namespace op
