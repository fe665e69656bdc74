#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "libop/elf/go/go_table.h"
#include "libpp/symbolize/function.h"

namespace op {

// Names, lines and inlined calls from a Go binary's own table. It serves even where there is
// DWARF, which says the same but must be inflated first. Code that is not Go's gets nothing here.
class GoSource {
 public:
  // Null unless `binary`, which must outlive it, has the table.
  static std::unique_ptr<GoSource> open(ImageId image, const ElfFile& binary);
  GoSource(ImageId image, std::unique_ptr<GoTable> table)
      : image_(image), table_(std::move(table)) {}

  const Function* function_at(LinkAddress address);
  std::optional<SourceLine> line_at(LinkAddress address);
  std::optional<SourceLine> location_of(const Function& function);
  // Completes a chain that holds the function at `address`. False if that is not Go's.
  bool add_inlined_calls(std::vector<InlineFrame>& chain, LinkAddress address);

 private:
  SourceLine keep(GoLine line);

  ImageId image_;
  std::unique_ptr<GoTable> table_;
  absl::node_hash_map<LinkAddress, Function> functions_;  // by entry
  absl::node_hash_map<std::string, Function> inlined_;    // by name
  absl::flat_hash_map<const Function*, SourceLine> declarations_;
  std::unordered_set<std::string> paths_;
};

}  // namespace op
