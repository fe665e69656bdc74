#pragma once

#include <sys/stat.h>

#include "libop/base/clock.h"

namespace op {

// Since the Unix epoch.
inline uint64_t modified_ns(const struct stat& status) {
  return static_cast<uint64_t>(status.st_mtim.tv_sec) * kSecondNs +
         static_cast<uint64_t>(status.st_mtim.tv_nsec);
}

// When its contents, name or attributes last changed. Unlike the other, this time cannot be set.
inline uint64_t changed_ns(const struct stat& status) {
  return static_cast<uint64_t>(status.st_ctim.tv_sec) * kSecondNs +
         static_cast<uint64_t>(status.st_ctim.tv_nsec);
}

}  // namespace op
