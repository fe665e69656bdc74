#include "libop/base/program/version.h"

#include <fmt/core.h>

namespace op {

std::string_view version() {
  return OPROFILE_VERSION;
}

std::string version_line(std::string_view tool) {
  return fmt::format("{}: oprofile {} compiled on {} {}\n", tool, version(), __DATE__, __TIME__);
}

}  // namespace op
