#include "daemon/unwind/code/file_code.h"

#include <algorithm>

namespace op {

std::string_view FileCode::bytes_at(LinkAddress address) {
  constexpr uint64_t kBlockBytes = 4096;
  constexpr size_t kMaxBlocks = 128;
  if (address - last_start_ < last_block_.size() &&
      last_block_.size() - (address - last_start_) >= kLongestInstructionBytes) {
    return last_block_.substr(address - last_start_);
  }
  for (const Segment& segment : file_.segments().all()) {
    const uint64_t inside = address - segment.address;
    if (!segment.executable || inside >= segment.size) continue;
    if (blocks_.size() == kMaxBlocks) blocks_.clear();
    last_start_ = address - inside % kBlockBytes;
    const auto [block, is_new] = blocks_.try_emplace(last_start_);
    if (is_new) block->second = file_.read(last_start_, kBlockBytes + kLongestInstructionBytes);
    last_block_ = block->second;
    return last_block_.substr(std::min<size_t>(address - last_start_, last_block_.size()));
  }
  return {};
}

SymbolTable& FileCode::symbols() {
  if (!symbols_) symbols_.emplace(file_, nullptr, limit_);
  return *symbols_;
}

std::optional<AddressRange> FileCode::piece_at(LinkAddress address) {
  // In a stripped library these hold the first code to run, and so take many page faults.
  const Section* section = file_.code_section_at(address);
  if (section != nullptr && (section->name == ".init" || section->name == ".fini")) {
    return section->range();
  }
  return symbols().piece_at(address);
}

bool FileCode::has_entry(const AddressRange& piece) {
  return symbols().describe(piece).ranges.front().start == piece.start;
}

std::optional<std::string> FileCode::import_at(LinkAddress address) {
  const Section* section = file_.code_section_at(address);
  if (section == nullptr || !is_plt(*section)) return std::nullopt;
  const std::optional<AddressRange> stub = symbols().piece_at(address);
  const std::string name = stub ? symbols().describe(*stub).name : std::string();
  return name.substr(0, name.find('@'));
}

}  // namespace op
