#pragma once

#include <vector>

#include "libpp/report/resolved_profile.h"

namespace op {

using PathId = uint32_t;
inline constexpr PathId kNoPath = 0xffffffff;

// The profile's stacks as a forest of functions, which is much smaller than that of its frames.
// There is one tree for each class and application. Cut stacks start with kTruncatedFunction.
struct CallPaths {
  struct Node {
    PathId parent = kNoPath;  // always has a lower index
    PathId first_child = kNoPath;
    PathId next_sibling = kNoPath;
    FunctionId function = 0;  // means nothing in a root
    Amount self;
    Amount total;
  };
  struct Root {
    PathId node = 0;
    ClassId sample_class = 0;
    ImageId application = 0;  // the executable that ran, whoever is charged
  };

  std::vector<Node> nodes;
  std::vector<Root> roots;  // by application, then class

  // Depth first, without `top` itself. The descendants of a node are skipped, and so is `leave`,
  // if `enter` gives false for it.
  template <typename Enter, typename Leave>
  void walk(PathId top, Enter&& enter, Leave&& leave) const {
    PathId id = nodes[top].first_child;
    while (id != kNoPath) {
      if (enter(id)) {
        if (nodes[id].first_child != kNoPath) {
          id = nodes[id].first_child;
          continue;
        }
        leave(id);
      }
      while (nodes[id].next_sibling == kNoPath) {
        id = nodes[id].parent;
        if (id == top) return;
        leave(id);
      }
      id = nodes[id].next_sibling;
    }
  }
};

// Whether any of its stacks has a caller. It must have been read with them.
bool has_stacks(const Profile& profile);

// `profile` must have been resolved with `callers`. With `collapse_recursion`, a call to a function
// that is on the path already leads back to that node.
CallPaths build_call_paths(const ResolvedProfile& profile, bool collapse_recursion = false);

}  // namespace op
