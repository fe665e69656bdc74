#pragma once

#include "libpp/output/format.h"

namespace op {

// A gzipped profile.proto, as pprof, Pyroscope and Parca read it.
Format pprof_format();

}  // namespace op
