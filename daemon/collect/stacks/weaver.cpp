#include "daemon/collect/stacks/weaver.h"

#include <algorithm>

namespace op {

const Trace& Weaver::weave(const Trace& native, const Interpreter& interpreter,
                           const InterpretedStack* stack) {
  const bool is_flat = settings_.unwind == UnwindMethod::none;
  if (!native.is_mapped || (is_flat && &binary_of(native.frames[0]) != &interpreter.binary())) {
    return native;
  }
  const auto doubted = [&](const char* cause) -> const Trace& {
    ++ledger_.incidents[cause];
    return native;
  };
  if (stack == nullptr) return doubted(incident::kPythonMovedOn);
  if (stack->doubt != nullptr) return doubted(stack->doubt);
  if (stack->frames.empty()) return native;

  hosts_.clear();
  if (is_flat) {
    const InterpretedStack::Frame& running = stack->frames[0];
    woven_ = native;
    woven_.frames.push_back(frames_.frame(running.function, running.place, false).id);
    return woven_;
  }
  const bool has_anchors =
      stack->runs[0].anchor != 0 && native.stack_pointers.size() == native.frames.size();
  if (!(has_anchors ? place_by_anchors(native, interpreter, *stack)
                    : place_by_counting(native, interpreter, *stack))) {
    return doubted(incident::kPythonMisfit);
  }
  join(native, interpreter, *stack);
  return woven_;
}

bool Weaver::place_by_anchors(const Trace& native, const Interpreter& interpreter,
                              const InterpretedStack& stack) {
  const std::vector<uint64_t>& pointers = native.stack_pointers;
  size_t host = 0;
  for (const InterpretedStack::Run& run : stack.runs) {
    while (host + 1 < pointers.size() && pointers[host + 1] <= run.anchor) ++host;
    const bool is_past_the_cut = host + 1 == pointers.size() && native.cut != nullptr;
    if (!is_past_the_cut && &binary_of(native.frames[host]) != &interpreter.binary()) return false;
    hosts_.push_back(host);
  }
  return true;
}

bool Weaver::place_by_counting(const Trace& native, const Interpreter& interpreter,
                               const InterpretedStack& stack) {
  bool has_entered = false;  // the interpreter, going outwards
  bool has_left = false;
  bool has_callbacks = false;
  for (size_t index = 0; index < native.frames.size(); ++index) {
    const FrameId frame = native.frames[index];
    if (&binary_of(frame) != &interpreter.binary()) {
      has_left = has_entered;
      continue;
    }
    has_entered = true;
    if (!interpreter.is_in_loop(frames_[frame].lookup_offset())) continue;
    hosts_.push_back(index);
    has_callbacks = has_left;
  }
  const size_t runs = stack.runs.size();
  // A chain of frame pointers does not say that it ended early.
  const bool is_cut = native.cut != nullptr || settings_.unwind != UnwindMethod::dwarf;
  if (hosts_.size() == runs) return true;
  if (hosts_.size() < runs && is_cut) {
    hosts_.resize(runs, native.frames.size() - 1);
    return true;
  }
  // The innermost call of the loop has not linked its frame yet, or has unlinked it.
  if (hosts_.size() == runs + 1 && stack.is_whole) {
    hosts_.erase(hosts_.begin());
    return true;
  }
  // throw() links generators' frames without running them. Unless other code lies between the
  // calls of the loop, it does not matter which of them has which frames.
  if (hosts_.empty() || (has_callbacks && stack.is_whole)) return false;
  hosts_.resize(runs, hosts_.back());
  return true;
}

void Weaver::join(const Trace& native, const Interpreter& interpreter,
                  const InterpretedStack& stack) {
  woven_.frames.clear();
  woven_.cut = native.cut;
  woven_.is_mapped = true;
  woven_.touches_anonymous = false;
  size_t run = 0;
  auto next = stack.frames.begin();
  for (size_t index = 0; index < native.frames.size(); ++index) {
    const FrameId frame = native.frames[index];
    const bool is_generated = binary_of(frame).traits().is_generated;
    // Python's own trampolines for perf would name each function a second time.
    const bool is_trampoline = is_generated && run > 0 && hosts_[run - 1] + 1 == index &&
                               &binary_of(native.frames[index - 1]) == &interpreter.binary();
    if (!is_trampoline) {
      woven_.frames.push_back(frame);
      woven_.touches_anonymous |= is_generated;
    }
    for (; run < hosts_.size() && hosts_[run] == index; ++run) {
      for (size_t left = stack.runs[run].frames; left > 0; --left, ++next) {
        woven_.frames.push_back(frames_.frame(next->function, next->place, false).id);
      }
    }
    if (run == hosts_.size() && !stack.is_whole) break;
  }
  if (!stack.is_whole || woven_.frames.size() > settings_.max_depth) {
    woven_.frames.resize(std::min<size_t>(woven_.frames.size(), settings_.max_depth));
    woven_.cut = cut::kTooDeep;
  }
}

void join_script_images(Profile& batch) {
  absl::flat_hash_map<std::string_view, ImageId> files;
  std::vector<ImageId> joined(batch.images.size());
  for (ImageId id = 0; id < joined.size(); ++id) {
    Image& image = batch.images[id];
    joined[id] = traits_of(image).is_script ? files.try_emplace(image.path, id).first->second : id;
    if (joined[id] == id) continue;
    std::ranges::move(image.symbols, std::back_inserter(batch.images[joined[id]].symbols));
    image.symbols.clear();
  }
  if (files.empty()) return;
  for (const auto& [path, id] : files) {
    std::vector<SavedSymbol>& symbols = batch.images[id].symbols;
    std::ranges::sort(symbols, {}, &SavedSymbol::offset);
    const auto same_place = [](const auto& a, const auto& b) { return a.offset == b.offset; };
    symbols.erase(std::unique(symbols.begin(), symbols.end(), same_place), symbols.end());
  }
  for (Frame& frame : batch.frames) frame.image = joined[frame.image];
}

}  // namespace op
