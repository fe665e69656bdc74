#pragma once

#include <optional>
#include <string>

#include "libop/base/files/unique_fd.h"
#include "libop/base/program/environment.h"

namespace op::heap {

// The library that a command must load. It is found from where this program is.
class Shim {
 public:
  Shim();  // throws if it is missing

  void preload(Environment& environment) const;

 private:
  std::string path_;
  UniqueFd file_;  // if LD_PRELOAD cannot spell its own path
};

// Why the shim would see nothing of that program's heap, as the end of a sentence about it.
std::optional<std::string> why_heap_is_hidden(const std::string& program);

}  // namespace op::heap
