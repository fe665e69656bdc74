#include "libop/base/files/output_tree.h"

#include "libop/base/error.h"

namespace op {
namespace {

Directory create_tree_root(const Path& root) {
  std::error_code error;
  std::filesystem::create_directories(root, error);
  if (error) fail("cannot create {}: {}", root.native(), error.message());
  return Directory::open(root, {});
}

}  // namespace

OutputTree::OutputTree(const Path& root) : root_(create_tree_root(root)) {}

Path OutputTree::confined(const Path& original) {
  Path relative;
  for (const Path& part : original.lexically_normal().relative_path()) {
    if (!part.empty() && part != ".") relative /= part == ".." ? "__" : part;
  }
  return relative.empty() ? "__" : relative;
}

Directory OutputTree::open_parent(const Path& relative) const {
  Directory directory = Directory::open(root_.path(), {});
  for (const Path& part : relative.parent_path()) directory = directory.subdirectory(part);
  return directory;
}

UniqueFd OutputTree::create(const Path& original, mode_t mode) const {
  const Path relative = confined(original);
  UniqueFd file = open_parent(relative).open_for_writing(relative.filename(), mode);
  if (ftruncate(file.get(), 0) != 0) fail_errno("write", place_of(original).native());
  return file;
}

void OutputTree::remove(const Path& original) const {
  const Path relative = confined(original);
  open_parent(relative).remove(relative.filename());
}

}  // namespace op
