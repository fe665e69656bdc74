#pragma once

#include <optional>
#include <set>

#include "daemon/unwind/code/code_image.h"

namespace op {

// Where the functions of stripped code begin: at what the code nearby calls or takes the address
// of, and where a frame is opened. Some are never found.
class FunctionStarts {
 public:
  // `code` must outlive it.
  explicit FunctionStarts(CodeImage& code) : code_(code) {}

  std::optional<LinkAddress> last_up_to(LinkAddress address);

 private:
  void sweep(uint64_t stretch);

  CodeImage& code_;
  std::set<uint64_t> swept_;
  std::set<LinkAddress> starts_;
};

}  // namespace op
