#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/collect/processes/binary.h"
#include "daemon/runtimes/python/layout.h"
#include "libop/elf/segments.h"

namespace op::python {

// What one binary of CPython is: the program, or libpython.
struct Build {
  std::string refusal;  // why its frames cannot be read; the rest is unset then
  Layout layout;
  LinkAddress runtime;  // _PyRuntime
  SegmentMap segments;
  std::vector<AddressRange> loop;  // _PyEval_EvalFrameDefault, then its cold part
};

// Whether a file of this name is worth opening to find out.
bool is_named_like_python(std::string_view path);

// Nothing if it is not CPython.
std::optional<Build> examine_build(Binary& binary);

}  // namespace op::python
