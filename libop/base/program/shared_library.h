#pragma once

#include <dlfcn.h>

#include "libop/base/error.h"

namespace op {

// A library that most runs do not need, and that is too heavy to load at every start. It is never
// unloaded: curl's own libraries do not survive that.
class SharedLibrary {
 public:
  SharedLibrary(const char* file, const char* package)
      : file_(file), handle_(dlopen(file, RTLD_LAZY)) {
    if (handle_ == nullptr) fail("this needs {}; install the package {}", file, package);
  }

  template <typename Signature>
  Signature* function(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) fail("this needs a newer {}: the installed one lacks {}", file_, name);
    return reinterpret_cast<Signature*>(address);
  }

 private:
  const char* file_;
  void* handle_;
};

}  // namespace op

// The function that a header declares as `name`, from that library.
#define FUNCTION_IN(library, name) (library).function<decltype(name)>(#name)
