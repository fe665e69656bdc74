#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <vector>

#include "libop/session/resolved_names.h"
#include "libpp/symbolize/function.h"

namespace op {

// Makes functions and lines of the names that other machines resolved for one image.
class ResolvedCode {
 public:
  struct Place {
    LinkAddress address;
    std::vector<InlineFrame> chain;

    SourceLine line() const { return chain.back().location; }
  };

  // Where two of `sources` know an offset, the first with a line counts.
  ResolvedCode(ImageId id, const Image& image, std::vector<ResolvedNames> sources);

  bool empty() const { return places_.empty(); }
  const std::vector<ResolvedNames>& sources() const { return sources_; }

  // These give null, or no line, for what is not among the names.
  const Place* place_at(FileOffset offset) const;
  const Function* function_entered_at(LinkAddress entry) const;
  SourceLine location_of(const Function& function) const;
  bool owns(const Function& function) const { return locations_.contains(&function); }

 private:
  const Function* add(const ResolvedNames::Function& named, SourceLine location);

  const ImageId image_;
  const bool is_script_;  // whose functions may begin on the same line
  const std::vector<ResolvedNames> sources_;
  std::deque<Function> functions_;
  absl::flat_hash_map<LinkAddress, const Function*> by_entry_;
  absl::flat_hash_map<std::pair<std::string_view, uint64_t>, const Function*> by_name_and_line_;
  absl::flat_hash_map<const Function*, SourceLine> locations_;
  absl::flat_hash_map<uint64_t, Place> places_;
};

}  // namespace op
