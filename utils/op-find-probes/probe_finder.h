#pragma once

#include <string>
#include <vector>

#include "daemon/sources/calls/probe_catalog.h"

namespace op {

// Where to count the functions that the patterns mean, as opreport -i reads them, in the binary at
// `path`. `name` is the path by which its process knows it.
ProbeList find_probes(const std::string& path, const std::string& name,
                      const std::vector<FunctionPattern>& patterns);

}  // namespace op
