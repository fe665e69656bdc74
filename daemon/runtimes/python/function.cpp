#include "daemon/runtimes/python/function.h"

#include "daemon/runtimes/python/lines.h"
#include "libop/base/checksum.h"

namespace op::python {

Function::Function(std::string file, std::string name, uint32_t first_line, uint32_t last_line,
                   Qualifier qualifier)
    : Binary({.kind = ImageKind::script, .path = std::move(file)}),
      first_line_(first_line),
      start_((checksum(name, uint64_t{first_line} << 32 | last_line) >> 1) &
             ~uint64_t{Lines::kLastLine}),
      qualifier_(std::move(qualifier)) {
  image_.symbols.push_back({.offset = start_,
                            .size = last_line - first_line + 1,
                            .name = std::move(name),
                            .address = RuntimeAddress(first_line)});
}

const Image& Function::identify() {
  if (const Qualifier qualify = std::exchange(qualifier_, {})) {
    std::string& name = image_.symbols[0].name;
    name = qualify(image_.path, name, first_line_);
  }
  return image_;
}

}  // namespace op::python
