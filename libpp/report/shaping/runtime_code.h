#pragma once

#include "libop/session/profile.h"
#include "libpp/symbolize/function.h"

namespace op {

// Whose code a function is, judged by its name and its binary.
enum class Ownership : uint8_t {
  own,       // the program's, or one of its libraries'
  runtime,   // the kernel's, the C or C++ runtime's, or Rust's, Go's or Python's standard library
  generic,   // a template of those, into which the program's code may have been inlined
  launcher,  // one whose only job is to call the program's code, such as std::thread's
};

Ownership ownership_of(const Function& function, const Image& image);

}  // namespace op
