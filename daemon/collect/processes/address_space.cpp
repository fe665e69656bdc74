#include "daemon/collect/processes/address_space.h"

#include <algorithm>

namespace op {

void AddressSpace::add(Mapping mapping) {
  if (mapping.end <= mapping.start) return;
  const auto first = mappings_.upper_bound(mapping.start);
  if (first != mappings_.end() && first->second.start < mapping.start) {
    Mapping head = first->second;
    head.end = mapping.start;
    mappings_.emplace(mapping.start, std::move(head));
  }
  const auto last =
      mappings_.erase(mappings_.upper_bound(mapping.start), mappings_.upper_bound(mapping.end));
  if (last != mappings_.end() && last->second.start < mapping.end) {
    last->second.offset = last->second.offset_of(mapping.end);
    last->second.start = mapping.end;
  }
  const RuntimeAddress end = mapping.end;
  mappings_.emplace(end, std::move(mapping));
}

const Mapping* AddressSpace::find(RuntimeAddress address) const {
  const auto found = mappings_.upper_bound(address);
  return found != mappings_.end() && found->second.start <= address ? &found->second : nullptr;
}

const Mapping* AddressSpace::last_before(RuntimeAddress address) const {
  const auto after = mappings_.upper_bound(address);
  return after != mappings_.begin() ? &std::prev(after)->second : nullptr;
}

std::vector<Mapping> AddressSpace::within(RuntimeAddress start, RuntimeAddress end) const {
  std::vector<Mapping> parts;
  for (auto at = mappings_.upper_bound(start); at != mappings_.end() && at->second.start < end;
       ++at) {
    const Mapping& whole = at->second;
    const RuntimeAddress first = std::max(whole.start, start);
    parts.push_back({first, std::min(whole.end, end), whole.offset_of(first), whole.binary});
  }
  return parts;
}

}  // namespace op
