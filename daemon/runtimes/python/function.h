#pragma once

#include <functional>
#include <string>

#include "daemon/collect/processes/binary.h"

namespace op::python {

// Gives "Class.method" for a bare name. It is called on the collecting thread, and may read files.
using Qualifier =
    std::function<std::string(const std::string& file, const std::string& name, uint32_t line)>;

// A function as the session has it: a symbol in the image of its file, with an offset for each of
// its lines. Its place depends only on its name and lines, so it is the same in every process.
class Function final : public Binary {
 public:
  // `qualifier` is empty if the name is whole already.
  Function(std::string file, std::string name, uint32_t first_line, uint32_t last_line,
           Qualifier qualifier);

  FileOffset place_of(uint32_t line) const { return start_ + (line - first_line_); }
  const Image& identify() override;

 private:
  const uint32_t first_line_;
  const FileOffset start_;
  Qualifier qualifier_;
};

}  // namespace op::python
