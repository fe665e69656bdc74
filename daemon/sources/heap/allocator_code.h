#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <string>
#include <vector>

#include "daemon/collect/sample.h"
#include "libop/elf/segments.h"

namespace op::heap {

// Knows the functions of allocators by their symbols. Each binary's are read once, when needed.
class AllocatorCode {
 public:
  // The shim, or a function that only passes a request on, such as operator new.
  bool is_plumbing(const ReadyFrame& frame);
  // The name of a malloc that the binary has in it, which the shim cannot come before; or empty.
  const std::string& built_in_malloc(const std::shared_ptr<Binary>& binary);

 private:
  struct Functions {
    std::vector<AddressRange> plumbing;
    std::string built_in_malloc;
  };

  const Functions& functions_of(const std::shared_ptr<Binary>& binary);

  absl::flat_hash_map<std::shared_ptr<Binary>, Functions> functions_;
};

}  // namespace op::heap
