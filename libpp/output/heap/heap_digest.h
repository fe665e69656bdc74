#pragma once

#include "libpp/output/text/digest.h"

namespace op {

// The totals of a heap profile, and the largest callers of each of its metrics.
void write_heap_digest(const DigestRequest& request, OutputStream& out);

}  // namespace op
