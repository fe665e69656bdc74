#pragma once

#include <utility>

#include "libop/elf/identity.h"
#include "libop/session/profile.h"

namespace op {

// What a report will know the file by.
inline ImageIdentity image_identity_of(const ElfFile& file) {
  FileIdentity identity = identify(file);
  return {std::move(identity.build_id), identity.size, identity.content_hash};
}

}  // namespace op
