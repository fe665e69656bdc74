#include "libpp/report/shaping/own_callers.h"

#include "libop/session/image_traits.h"
#include "libpp/report/own_lines.h"
#include "libpp/report/symbol_patterns.h"

namespace op {

OwnCallers::OwnCallers(const Profile& profile, Symbolizer& symbolizer,
                       std::vector<std::string> kept)
    : profile_(profile), symbolizer_(symbolizer), kept_(std::move(kept)) {}

StackId OwnCallers::own_end(StackId stack) {
  const auto [known, is_new] = own_ends_.try_emplace(stack, stack);
  if (!is_new) return known->second;
  std::optional<StackId> last_in_user_mode;
  for (StackId id = stack; !is_root(id); id = profile_.stacks[id].parent) {
    const FrameId frame = profile_.stacks[id].frame;
    if (is_own(frame)) return known->second = script_behind_nameless(id).value_or(id);
    const ImageTraits& traits = traits_of(profile_.images[profile_.frames[frame].image]);
    if (!last_in_user_mode && !traits.is_kernel && !traits.is_marker) last_in_user_mode = id;
  }
  return known->second = last_in_user_mode.value_or(stack);
}

std::vector<FrameId> OwnCallers::runtime_end(StackId stack) {
  std::vector<FrameId> frames;
  for (; !is_root(stack); stack = profile_.stacks[stack].parent) {
    if (is_own(profile_.stacks[stack].frame)) break;
    frames.push_back(profile_.stacks[stack].frame);
  }
  return frames;
}

std::optional<size_t> OwnCallers::own_level(FrameId frame) {
  const std::vector<InlineFrame>& chain = symbolizer_.inline_chain(frame);
  for (size_t level = chain.size(); level-- > 0;) {
    if (is_own(chain[level])) return level;
  }
  return std::nullopt;
}

std::vector<InlineFrame> OwnCallers::own_path(StackId stack) {
  const StackId end = own_end(stack);
  std::vector<InlineFrame> path;
  for (StackId id = end; !is_root(id); id = profile_.stacks[id].parent) {
    const FrameId frame = profile_.stacks[id].frame;
    if (ownership(symbolizer_.function(frame)) == Ownership::runtime) continue;
    const std::vector<InlineFrame>& chain = symbolizer_.inline_chain(frame);
    for (auto level = chain.rbegin(); level != chain.rend(); ++level) {
      if (is_own(*level)) path.push_back(*level);
    }
  }
  if (path.empty()) path.push_back({&symbolizer_.function(profile_.stacks[end].frame), {}});
  return path;
}

const Function* OwnCallers::own_entry(StackId stack) {
  const Function* entry = nullptr;
  for (; !is_root(stack); stack = profile_.stacks[stack].parent) {
    const FrameId frame = profile_.stacks[stack].frame;
    const Function& function = symbolizer_.function(frame);
    const bool only_launches = entry != nullptr && ownership(function) != Ownership::own;
    if (!only_launches && is_own(frame)) entry = &function;
  }
  return entry;
}

// A script's author can do nothing with fn_0x1bc00 of a database's client library.
std::optional<StackId> OwnCallers::script_behind_nameless(StackId stack) {
  const Function& function = symbolizer_.function(profile_.stacks[stack].frame);
  if (function.kind != Function::Kind::unnamed || names_function(kept_, function)) {
    return std::nullopt;
  }
  for (; !is_root(stack); stack = profile_.stacks[stack].parent) {
    const FrameId frame = profile_.stacks[stack].frame;
    if (traits_of(profile_.images[profile_.frames[frame].image]).is_script && is_own(frame)) {
      return stack;
    }
  }
  return std::nullopt;
}

Ownership OwnCallers::ownership(const Function& function) {
  const auto [known, is_new] = ownerships_.try_emplace(&function, Ownership::own);
  if (is_new && !names_function(kept_, function)) {
    known->second = ownership_of(function, profile_.images[function.image]);
  }
  return known->second;
}

// An inlined template may have no mangled name, and then only its file tells.
bool OwnCallers::is_own(const InlineFrame& level) {
  if (ownership(*level.function) != Ownership::own) return false;
  return level.function->kind != Function::Kind::inlined || !is_library_file(level.location.file) ||
         names_function(kept_, *level.function);
}

bool OwnCallers::is_own(FrameId frame) {
  const Ownership whose = ownership(symbolizer_.function(frame));
  if (whose == Ownership::own || whose == Ownership::runtime) return whose == Ownership::own;
  // A launcher with no callee of the program's below it must have inlined one.
  return own_level(frame) || (whose == Ownership::launcher && !symbolizer_.line(frame).known());
}

}  // namespace op
