#include "libpp/report/views/tree_report.h"

#include <algorithm>
#include <map>

namespace op {

// A row of either tree stands for a set of nodes of the call paths: one for each class and, among
// callers, one for each place that the path occurs. Its children come from moving each of them one
// step down or up, so a branch under the threshold costs nothing.
class TreeReport::Walk {
 public:
  Walk(const TreeReport& tree, const Visitor& visit, const std::vector<bool>& classes)
      : profile_(tree.profile_),
        options_(tree.options_),
        paths_(tree.paths_),
        totals_(tree.totals()),
        visit_(visit),
        classes_(classes) {}

  void run() {
    const bool several = !paths_.roots.empty() &&
                         paths_.roots.front().application != paths_.roots.back().application;
    for (const Application& application : sorted_applications()) {
      if (!application.total.reaches(options_.threshold, totals_)) continue;
      if (several && !visit_({.application = application.image, .total = application.total})) {
        continue;
      }
      cursors_.clear();
      for (const CallPaths::Root& root : application.roots) add_tops(root);
      queue_rows(0, cursors_.size(), several ? 1 : 0, application.image);
      while (!pending_.empty()) visit_next_row();
    }
  }

 private:
  struct Application {
    ImageId image = 0;
    Amounts total;
    std::vector<CallPaths::Root> roots;
  };
  struct Cursor {
    FunctionId function;
    ClassId sample_class;
    PathId node;
    Amount total;
    Amount self;
  };
  struct PendingRow {
    Row row;
    size_t begin;  // its cursors
    size_t end;
    size_t in_use;  // cursors past this belong to rows that are done
  };

  static std::pair<uint64_t, uint64_t> rank_of(const Amounts& amounts) {
    uint64_t samples = 0;
    for (const Amounts::Entry& entry : amounts) samples += entry.amount.samples;
    return {amounts[0].weight, samples};
  }

  std::vector<Application> sorted_applications() const {
    std::vector<Application> applications;
    for (const CallPaths::Root& root : paths_.roots) {
      if (!classes_.empty() && !classes_[root.sample_class]) continue;
      if (applications.empty() || applications.back().image != root.application) {
        applications.push_back({.image = root.application});
      }
      applications.back().total.add(root.sample_class, paths_.nodes[root.node].total);
      applications.back().roots.push_back(root);
    }
    std::stable_sort(applications.begin(), applications.end(), [](const auto& a, const auto& b) {
      return rank_of(a.total) > rank_of(b.total);
    });
    return applications;
  }

  void add_cursor(PathId id, ClassId sample_class) {
    const CallPaths::Node& node = paths_.nodes[id];
    cursors_.push_back({node.function, sample_class, id, node.total, node.self});
  }

  void add_children(PathId parent, ClassId sample_class) {
    for (PathId id = paths_.nodes[parent].first_child; id != kNoPath;
         id = paths_.nodes[id].next_sibling) {
      add_cursor(id, sample_class);
    }
  }

  void add_tops(const CallPaths::Root& root) {
    if (profile_.has_include_list()) return add_named_tops(root);
    if (options_.direction == TreeDirection::callees) {
      return add_children(root.node, root.sample_class);
    }
    const auto add_if_sampled = [&](PathId id) {
      const CallPaths::Node& node = paths_.nodes[id];
      if (node.self.samples > 0) {
        cursors_.push_back({node.function, root.sample_class, id, node.self, node.self});
      }
      return true;
    };
    paths_.walk(root.node, add_if_sampled, [](PathId) {});
  }

  // Where a named function recurs, a sample belongs to its outermost place if callees follow and to
  // its innermost if callers do.
  void add_named_tops(const CallPaths::Root& root) {
    std::map<FunctionId, std::vector<size_t>> open;
    const auto enter = [&](PathId id) {
      const CallPaths::Node& node = paths_.nodes[id];
      if (!profile_.is_listed(node.function)) return true;
      std::vector<size_t>& places = open[node.function];
      const bool recurs = !places.empty();
      if (recurs && options_.direction == TreeDirection::callers) {
        Amount& outer = cursors_[places.back()].total;
        outer = {outer.samples - node.total.samples, outer.weight - node.total.weight};
      }
      places.push_back(cursors_.size());
      if (!recurs || options_.direction == TreeDirection::callers)
        add_cursor(id, root.sample_class);
      return true;
    };
    paths_.walk(root.node, enter, [&](PathId id) {
      const FunctionId function = paths_.nodes[id].function;
      if (profile_.is_listed(function)) open[function].pop_back();
    });
  }

  // Makes a row for each function among the cursors from `first` to before `last`.
  void queue_rows(size_t first, size_t last, uint32_t depth, ImageId application) {
    std::sort(cursors_.begin() + static_cast<ptrdiff_t>(first),
              cursors_.begin() + static_cast<ptrdiff_t>(last),
              [](const Cursor& a, const Cursor& b) { return a.function < b.function; });
    const auto queued = static_cast<ptrdiff_t>(pending_.size());
    for (size_t begin = first, end = first; begin < last; begin = end) {
      Row row{depth, application, cursors_[begin].function};
      for (; end < last && cursors_[end].function == row.function; ++end) {
        row.total.add(cursors_[end].sample_class, cursors_[end].total);
        row.self.add(cursors_[end].sample_class, cursors_[end].self);
      }
      if (row.total.empty() || !row.total.reaches(options_.threshold, totals_)) continue;
      pending_.push_back({std::move(row), begin, end, cursors_.size()});
    }
    // The last is taken first.
    std::sort(pending_.begin() + queued, pending_.end(), [&](const auto& a, const auto& b) {
      const auto order = rank_of(a.row.total) <=> rank_of(b.row.total);
      if (std::is_neq(order)) return std::is_lt(order);
      return profile_.name(*a.row.function) > profile_.name(*b.row.function);
    });
  }

  void visit_next_row() {
    const PendingRow next = std::move(pending_.back());
    pending_.pop_back();
    cursors_.resize(next.in_use);
    if (!visit_(next.row)) return;
    if (options_.direction == TreeDirection::callers) {
      const size_t end = move_to_callers(next.begin, next.end);
      return queue_rows(next.begin, end, next.row.depth + 1, next.row.application);
    }
    for (size_t i = next.begin; i < next.end; ++i) {
      add_children(cursors_[i].node, cursors_[i].sample_class);
    }
    queue_rows(next.in_use, cursors_.size(), next.row.depth + 1, next.row.application);
  }

  // In place, since each has one caller at most. Gives the end of those that have one.
  size_t move_to_callers(size_t begin, size_t end) {
    size_t kept = begin;
    for (size_t i = begin; i < end; ++i) {
      Cursor cursor = cursors_[i];
      cursor.node = paths_.nodes[cursor.node].parent;
      if (paths_.nodes[cursor.node].parent == kNoPath) continue;
      cursor.function = paths_.nodes[cursor.node].function;
      cursors_[kept++] = cursor;
    }
    return kept;
  }

  const ResolvedProfile& profile_;
  const TreeOptions& options_;
  const CallPaths& paths_;
  const Amounts& totals_;
  const Visitor& visit_;
  const std::vector<bool>& classes_;
  std::vector<Cursor> cursors_;
  std::vector<PendingRow> pending_;
};

TreeReport::TreeReport(const ResolvedProfile& profile, const TreeOptions& options)
    : profile_(profile),
      options_(options),
      paths_(build_call_paths(profile, options.collapse_recursion)) {}

void TreeReport::walk(const Visitor& visit, const std::vector<bool>& classes) const {
  Walk(*this, visit, classes).run();
}

}  // namespace op
