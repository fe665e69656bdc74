#pragma once

#include <string>
#include <vector>

#include "libop/base/addresses.h"
#include "libop/base/files/files.h"

namespace op {

// What the running kernel tells of itself. `root` holds proc/ and sys/.

RuntimeAddress running_kernel_base(const Path& root);  // 0 if it is hidden
std::string running_kernel_build_id(const Path& root);

struct LoadedModule {
  std::string name;
  RuntimeAddress start;
  uint64_t size = 0;
};

// Those whose address is not hidden, in ascending order.
std::vector<LoadedModule> loaded_modules(const Path& root);
std::string module_build_id(const Path& root, const std::string& name);

}  // namespace op
