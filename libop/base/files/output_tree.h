#pragma once

#include <sys/types.h>

#include "libop/base/files/directory.h"

namespace op {

// A directory that mirrors untrusted paths: /usr/bin/x goes to ROOT/usr/bin/x. Nothing is written
// outside it, whatever the path holds and whatever links are already there.
class OutputTree {
 public:
  // Creates `root` if need be. Throws Error.
  explicit OutputTree(const Path& root);

  // Where `original` goes. A ".." that would leave the tree becomes "__".
  Path place_of(const Path& original) const { return root_.path() / confined(original); }

  // An empty file there, with the directories above it. Throws Error.
  UniqueFd create(const Path& original, mode_t mode = 0644) const;
  // Removes the file or tree that is there, if any.
  void remove(const Path& original) const;

 private:
  static Path confined(const Path& original);
  Directory open_parent(const Path& relative) const;

  Directory root_;
};

}  // namespace op
