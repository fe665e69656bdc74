#include "libpp/symbolize/go_source.h"

namespace op {

std::unique_ptr<GoSource> GoSource::open(ImageId image, const ElfFile& binary) {
  std::unique_ptr<GoTable> table = GoTable::open(binary);
  return table ? std::make_unique<GoSource>(image, std::move(table)) : nullptr;
}

SourceLine GoSource::keep(GoLine line) {
  return {*paths_.insert(std::move(line.file)).first, line.line};
}

const Function* GoSource::function_at(LinkAddress address) {
  const std::optional<GoFunction> found = table_->function_at(address);
  if (!found) return nullptr;
  const auto [known, is_new] = functions_.try_emplace(found->range.start);
  if (is_new) {
    known->second = {.image = image_,
                     .language = Language::go,
                     .name = table_->name(*found),
                     .address = found->range.start,
                     .size = found->range.size(),
                     .ranges = {found->range}};
  }
  return known->second.name.empty() ? nullptr : &known->second;
}

std::optional<SourceLine> GoSource::line_at(LinkAddress address) {
  const std::optional<GoFunction> function = table_->function_at(address);
  const SourceLine line = function ? keep(table_->line(*function, address)) : SourceLine();
  return line.known() ? std::optional(line) : std::nullopt;
}

std::optional<SourceLine> GoSource::location_of(const Function& function) {
  if (const auto declared = declarations_.find(&function); declared != declarations_.end()) {
    return declared->second;
  }
  const std::optional<GoFunction> found =
      function.ranges.empty() ? std::nullopt : table_->function_at(function.address);
  if (!found) return std::nullopt;
  // A function without a prologue may start with the code of one that it inlined.
  std::vector<GoInlinedCall> calls = table_->inlined_calls(*found, function.address);
  return calls.empty() ? line_at(function.address) : keep(std::move(calls.front().call_site));
}

bool GoSource::add_inlined_calls(std::vector<InlineFrame>& chain, LinkAddress address) {
  const std::optional<GoFunction> function = table_->function_at(address);
  const std::optional<SourceLine> innermost = line_at(address);
  if (!function || !innermost) return false;
  std::vector<GoInlinedCall> calls = table_->inlined_calls(*function, address);
  chain.back().location = calls.empty() ? *innermost : keep(calls.front().call_site);
  for (size_t level = 0; level < calls.size(); ++level) {
    const GoInlinedCall& call = calls[level];
    const SourceLine inside =
        level + 1 < calls.size() ? keep(calls[level + 1].call_site) : *innermost;
    const auto [known, is_new] = inlined_.try_emplace(call.callee);
    if (is_new) {
      known->second = {.image = image_,
                       .kind = Function::Kind::inlined,
                       .language = Language::go,
                       .name = call.callee};
      declarations_[&known->second] =
          call.declared_line != 0 ? SourceLine{inside.file, call.declared_line} : SourceLine();
    }
    chain.push_back({&known->second, inside});
  }
  return true;
}

}  // namespace op
