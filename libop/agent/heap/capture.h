#pragma once

#include "wire.h"

namespace op::heap {

// Sends a record with the caller's registers and stack, for the recorder to unwind. False if
// sampling is off, or the record was lost.
bool send_with_stack(RecordKind kind, const void* address, uint64_t size, uint64_t interval);

}  // namespace op::heap
