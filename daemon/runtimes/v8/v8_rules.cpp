#include "daemon/runtimes/v8/v8_rules.h"

#include <absl/strings/match.h>

namespace op {
namespace {

bool exports_v8(const ElfFile& file) {
  constexpr uint64_t kLeastNameBytes = 512 << 10;
  constexpr uint64_t kMostNameBytes = 16 << 20;
  const Section* names = file.find_section(".dynstr");
  return names != nullptr && names->size >= kLeastNameBytes && names->size <= kMostNameBytes &&
         absl::StrContains(file.read(*names), "_ZNK2v88internal7Isolate18embedded_blob_codeEv");
}

class V8Rules final : public RuntimeRules {
 public:
  // A built-in function sets up a frame before it calls anything, and may have none until then.
  std::optional<UnwindRule> rule_without_cfi(CodePlace place) override {
    return place.is_return_address ? std::optional(kFramePointerRule) : std::nullopt;
  }
};

}  // namespace

const Runtime kV8Runtime{
    .recognizes = exports_v8,
    .read_rules = [](const ElfFile& /*file*/) -> std::unique_ptr<RuntimeRules> {
      return std::make_unique<V8Rules>();
    }};

}  // namespace op
