#pragma once

#include <string>

#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {

// Builds tests/workloads/go/SOURCE as `output`, and gives `output`. Tests share one cache in the
// build directory, since compiling Go's runtime takes far longer than any of them.
inline std::string build_go(const std::string& source, const std::string& output, Words flags = {},
                            Words environment = {}) {
  flags.insert(flags.begin(), {"go", "build", "-o", output});
  flags.push_back(source_path("tests/workloads/go/" + source));
  environment.insert(environment.end(), {"GOCACHE=" + build_path("go/cache").string(),
                                         "GOPATH=" + build_path("go/path").string(), "GOFLAGS="});
  run_ok(flags, {.environment = environment});
  return output;
}

}  // namespace op::test
