#include "daemon/sources/calls/calls_source.h"
#include "daemon/sources/heap/heap_source.h"
#include "daemon/sources/kernel/kernel_source.h"
#include "daemon/sources/source.h"

namespace op {

std::span<const SourceMaker> all_sources() {
  static constexpr SourceMaker kSources[] = {
      make_kernel_source,  // first: it tells what processes have mapped, which the others rely on
      make_heap_source,
      make_calls_source,
  };
  return kSources;
}

}  // namespace op
