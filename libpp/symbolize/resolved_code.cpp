#include "libpp/symbolize/resolved_code.h"

#include "libop/session/image_traits.h"

namespace op {

ResolvedCode::ResolvedCode(ImageId id, const Image& image, std::vector<ResolvedNames> sources)
    : image_(id), is_script_(traits_of(image).is_script), sources_(std::move(sources)) {
  for (const ResolvedNames& names : sources_) {
    const auto source_line = [&](ResolvedNames::Line line) {
      return SourceLine{names.files[line.file], line.line};
    };
    std::vector<const Function*> functions;
    for (const ResolvedNames::Function& named : names.functions) {
      functions.push_back(add(named, source_line(named.location)));
    }
    for (const ResolvedNames::Place& named : names.places) {
      Place& place = places_[named.offset.value];
      if (!place.chain.empty() && place.line().known()) continue;
      place = {named.address, {}};
      for (const ResolvedNames::Level& level : named.chain) {
        place.chain.push_back({functions[level.function], source_line(level.location)});
      }
    }
  }
}

const Function* ResolvedCode::add(const ResolvedNames::Function& named, SourceLine location) {
  Function made{.image = image_, .kind = Function::Kind::inlined, .name = named.name};
  if (named.language <= static_cast<uint32_t>(kLastLanguage)) {
    made.language = static_cast<Language>(named.language);
  }
  for (size_t at = 0; at < named.bounds.size(); at += 2) {
    made.ranges.push_back({LinkAddress(named.bounds[at]), LinkAddress(named.bounds[at + 1])});
  }
  if (!made.ranges.empty()) {
    const bool is_named = named.kind != static_cast<uint32_t>(Function::Kind::unnamed);
    made.kind = is_named ? Function::Kind::symbol : Function::Kind::unnamed;
    made.address = made.ranges.front().start;
    made.size = made.ranges.front().size();
  }
  const Function*& known = made.ranges.empty() || is_script_
                               ? by_name_and_line_[{named.name, location.line}]
                               : by_entry_[made.address];
  // One host may have had a name or a line that another lacked.
  if (known == nullptr ||
      (known->kind == Function::Kind::unnamed && made.kind == Function::Kind::symbol)) {
    known = &functions_.emplace_back(std::move(made));
  }
  if (SourceLine& best = locations_[known]; !best.known()) best = location;
  return known;
}

const ResolvedCode::Place* ResolvedCode::place_at(FileOffset offset) const {
  if (places_.empty()) return nullptr;
  const auto found = places_.find(offset.value);
  return found == places_.end() ? nullptr : &found->second;
}

const Function* ResolvedCode::function_entered_at(LinkAddress entry) const {
  const auto found = by_entry_.find(entry);
  return found == by_entry_.end() ? nullptr : found->second;
}

SourceLine ResolvedCode::location_of(const Function& function) const {
  const auto found = locations_.find(&function);
  return found == locations_.end() ? SourceLine() : found->second;
}

}  // namespace op
