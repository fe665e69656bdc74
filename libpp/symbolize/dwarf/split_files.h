#pragma once

#include <memory>
#include <set>
#include <vector>

#include "libpp/symbolize/dwarf/dwarf_package.h"
#include "libpp/symbolize/dwarf/split_unit.h"
#include "libpp/symbolize/files/binary_finder.h"
#include "libpp/symbolize/image_symbolizer.h"

namespace op {

// Finds the .dwo and .dwp files of one binary. A unit has an ID, so a wrong guess does no harm.
class SplitFiles {
 public:
  // `source` is the file with the skeletons: the binary or its debug file.
  SplitFiles(const Image& image, const FoundFile& binary, const FoundFile& source,
             const BinaryFinder& finder);

  // Null if it is nowhere.
  std::unique_ptr<SplitUnit> find(const Skeleton& skeleton);

  const std::vector<UsedFile>& used() const { return used_; }
  const std::vector<Path>& missing() const { return missing_; }

 private:
  struct Package {
    Path path;
    DwarfPackage contents;
    bool is_used = false;
  };

  std::vector<Path> named_packages() const;
  std::vector<Path> other_packages() const;
  std::vector<Path> object_places(const Skeleton& skeleton) const;
  Path built_at(const Skeleton& skeleton) const;
  std::unique_ptr<SplitUnit> in_packages(const Skeleton& skeleton, const std::vector<Path>& more);
  std::unique_ptr<SplitUnit> in_objects(const Skeleton& skeleton);

  const Image& image_;
  const BinaryFinder& finder_;
  std::vector<Path> neighbours_;  // the files beside which the others may be
  std::set<Path> tried_packages_;
  std::vector<Package> packages_;
  bool tried_other_packages_ = false;
  std::vector<UsedFile> used_;
  std::vector<Path> missing_;
};

}  // namespace op
