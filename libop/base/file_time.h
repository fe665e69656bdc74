#pragma once

#include <sys/stat.h>

#include "libop/base/clock.h"

namespace op {

// Since the Unix epoch.
inline uint64_t modified_ns(const struct stat& status) {
  return to_ns(status.st_mtim);
}

// When its contents, name or attributes last changed. Unlike the other, this time cannot be set.
inline uint64_t changed_ns(const struct stat& status) {
  return to_ns(status.st_ctim);
}

}  // namespace op
