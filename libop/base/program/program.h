#pragma once

#include <functional>
#include <string_view>

#include "libop/base/program/options.h"

namespace op {

// What every main() calls. Refuses to run setuid, prints an Error as "NAME error: ..." and checks
// that the results reached stdout. `body` gets the arguments after argv[0].
int run_main(std::string_view name, int argc, char** argv,
             const std::function<int(const Arguments&)>& body);

// Results go to stdout, as they are.
void print_result(std::string_view text);

// Notices go to stderr, each on its own line. It fits Notify.
void print_notice(std::string_view line);

}  // namespace op
