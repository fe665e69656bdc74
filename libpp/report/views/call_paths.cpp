#include "libpp/report/views/call_paths.h"

#include <algorithm>
#include <map>
#include <utility>

#include "libop/session/metrics/exact_counts.h"
#include "libop/session/stack_index.h"
#include "libpp/report/inlined_copies.h"

namespace op {
namespace {

class CallPathBuilder {
 public:
  CallPathBuilder(const ResolvedProfile& profile, bool collapse_recursion)
      : profile_(profile), path_of_stack_(profile.profile().stacks.size(), kNoPath) {
    // Roots and inlined calls come on top. Unused pages cost nothing, but growing holds two copies.
    paths_.nodes.reserve(2 * path_of_stack_.size());
    if (collapse_recursion) principals_ = principal_functions(profile);
  }

  void add_tree(ClassId sample_class, ImageId application,
                const std::vector<const Count*>& counts) {
    root_ = paths_.nodes.size();
    paths_.nodes.emplace_back();
    paths_.roots.push_back({root_, sample_class, application});
    index_.clear();
    for (const Count* count : counts) {
      const PathId leaf = path_of(count->stack);
      paths_.nodes[leaf].self += amount_of(*count);
    }
  }

  CallPaths finish() && {
    for (size_t id = paths_.nodes.size(); id-- > 0;) {
      CallPaths::Node& node = paths_.nodes[id];
      node.total += node.self;
      if (node.parent != kNoPath) paths_.nodes[node.parent].total += node.total;
    }
    return std::move(paths_);
  }

 private:
  // What an earlier tree left behind has an index below this tree's root.
  bool is_known(StackId stack) const {
    return path_of_stack_[stack] != kNoPath && path_of_stack_[stack] > root_;
  }

  PathId path_of(StackId stack) {
    const std::vector<Stack>& stacks = profile_.profile().stacks;
    for (; !is_root(stack) && !is_known(stack); stack = stacks[stack].parent) {
      unknown_.push_back(stack);
    }
    PathId path = stack == kStackRoot       ? root_
                  : stack == kTruncatedRoot ? child(root_, kTruncatedFunction)
                                            : path_of_stack_[stack];
    for (; !unknown_.empty(); unknown_.pop_back()) {
      for (const Site& site : profile_.sites(stacks[unknown_.back()].frame)) {
        const PathId earlier = principals_.empty() ? kNoPath : find_above(path, site.function);
        path = earlier != kNoPath ? earlier : child(path, site.function);
      }
      path_of_stack_[unknown_.back()] = path;
    }
    return path;
  }

  // A function that -i names is never folded away, since a tree starts there.
  PathId find_above(PathId path, FunctionId function) const {
    for (; path != root_; path = paths_.nodes[path].parent) {
      const FunctionId above = paths_.nodes[path].function;
      if (principals_[above] == principals_[function]) return path;
      if (profile_.has_include_list() && profile_.is_listed(above)) break;
    }
    return kNoPath;
  }

  PathId child(PathId parent, FunctionId function) {
    std::vector<CallPaths::Node>& nodes = paths_.nodes;
    const size_t known = nodes.size();
    const PathId id = index_.find_or_add(nodes, {.parent = parent, .function = function},
                                         &CallPaths::Node::function);
    if (id < known) return id;
    // The first child stays first, and the others follow it, the latest first.
    PathId& first = nodes[parent].first_child;
    nodes[id].next_sibling =
        std::exchange(first == kNoPath ? first : nodes[first].next_sibling, id);
    return id;
  }

  const ResolvedProfile& profile_;
  std::vector<FunctionId> principals_;  // empty unless recursion is collapsed
  CallPaths paths_;
  PathId root_ = 0;
  std::vector<PathId> path_of_stack_;
  std::vector<StackId> unknown_;
  StackIndex index_;
};

// By frame; empty if no calls were counted.
std::vector<bool> called_frames(const Selection& selection) {
  if (std::ranges::none_of(selection.info.metrics, counts_calls)) return {};
  std::vector<bool> is_called(selection.profile.frames.size());
  for (const Count& count : selection.profile.counts) {
    if (count.weight != 0 && counts_calls(selection.info.metrics[count.metric])) {
      is_called[selection.leaf_frame(count)] = true;
    }
  }
  return is_called;
}

}  // namespace

bool has_stacks(const Profile& profile) {
  return std::ranges::any_of(profile.stacks,
                             [](const Stack& stack) { return stack.parent != kStackRoot; });
}

CallPaths build_call_paths(const ResolvedProfile& profile, bool collapse_recursion) {
  std::map<std::pair<ImageId, ClassId>, std::vector<const Count*>> trees;
  const std::vector<bool> is_called = called_frames(profile.selection());
  for (const Count& count : profile.profile().counts) {
    // A probe's mark has no callers, so beside real calls it would be a root of its own.
    if (count.weight == 0 && !is_called.empty() &&
        is_called[profile.selection().leaf_frame(count)]) {
      continue;
    }
    const ImageId application = profile.profile().contexts[count.context].application;
    trees[{application, profile.selection().class_of(count)}].push_back(&count);
  }
  CallPathBuilder builder(profile, collapse_recursion);
  for (const auto& [key, counts] : trees) builder.add_tree(key.second, key.first, counts);
  return std::move(builder).finish();
}

}  // namespace op
