#include "daemon/runtimes/python/frame_reader.h"

#include <pthread.h>

#include <bit>

#include "libop/session/ledger.h"

namespace op::python {
namespace {

// Where the C library keeps a thread's number, from its pthread_t: glibc, then musl.
#ifdef __aarch64__
constexpr uint32_t kTidInPthread[] = {0xd0, 0x20};
#else
constexpr uint32_t kTidInPthread[] = {0x2d0, 0x30};
#endif

constexpr size_t kGilBytes = 32 + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t));
constexpr uint8_t kFirstOwnerOnTheStack = 3;
constexpr uint64_t kReferenceTags = 3;  // 3.14 keeps flags in a pointer's low bits
constexpr uint32_t kCodeUnits = 16;     // ob_size

}  // namespace

FrameReader::FrameReader(const Layout& layout, uint64_t runtime, size_t most_frames,
                         Qualifier qualifier)
    : layout_(layout),
      runtime_(runtime),
      most_frames_(most_frames),
      codes_(layout_, layout.linking == Linking::frame_objects ? std::move(qualifier) : nullptr) {}

InterpretedStack FrameReader::read(Memory& memory, int32_t tid) {
  Thread& thread = threads_[tid];
  view_.begin(memory);
  for (const uint64_t block : thread.blocks) view_.expect({block, 1});
  view_.fetch_expected();
  // A thread that calls back from C gets a new state each time.
  if (thread.state == 0 || current_frame(thread.state) == 0 || !belongs_to(thread.state, tid)) {
    view_.begin(memory);
    find_state(tid, thread);
    if (thread.state == 0 && !view_.ok()) return {.doubt = incident::kPythonTorn};
    view_.begin(memory);
  }
  InterpretedStack stack{.lock_start = RuntimeAddress(thread.gil),
                         .lock_end = RuntimeAddress(thread.gil + kGilBytes)};
  thread.blocks.clear();
  if (thread.state == 0) return stack;
  const bool is_linked = belongs_to(thread.state, tid) && walk(thread.state) && view_.ok();
  if (is_linked) thread.blocks = view_.used();
  if (!is_linked || !name_frames(stack)) return {.doubt = incident::kPythonTorn};
  return stack;
}

uint64_t FrameReader::current_frame(uint64_t state) {
  if (layout_.thread.frame != kAbsent) return view_.at(state + layout_.thread.frame);
  const uint64_t c_frame = view_.at(state + layout_.thread.c_frame);
  return c_frame != 0 ? view_.at(c_frame + layout_.c_frame.frame) : 0;
}

// Early releases of 3.11 leave the parent's number in a forked child's state.
bool FrameReader::belongs_to(uint64_t state, int32_t tid) {
  if (layout_.thread.native_id != kAbsent &&
      view_.at<int32_t>(state + layout_.thread.native_id) == tid) {
    return true;
  }
  const uint64_t pthread = view_.at(state + layout_.thread.pthread);
  return pthread != 0 && std::ranges::any_of(kTidInPthread, [&](uint32_t offset) {
           return view_.at<int32_t>(pthread + offset) == tid;
         });
}

// New states come first in their list. A thread that runs only native code, such as a worker of a
// BLAS, has none, and must not cost a search through all of them at each of its samples.
void FrameReader::find_state(int32_t tid, Thread& thread) {
  constexpr uint32_t kLongestPause = 64;
  const bool is_thorough =
      std::has_single_bit(++thread.misses) || thread.misses % kLongestPause == 0;
  size_t steps = is_thorough ? 4096 : 12;
  const uint64_t last_state = std::exchange(thread.state, 0);
  for (uint64_t interpreter = view_.at(runtime_ + layout_.runtime.first_interpreter);
       interpreter != 0 && steps > 0;
       interpreter = view_.at(interpreter + layout_.interpreter.next)) {
    --steps;
    for (uint64_t state = view_.at(interpreter + layout_.interpreter.first_thread);
         state != 0 && steps > 0; state = view_.at(state + layout_.thread.next)) {
      --steps;
      if (!belongs_to(state, tid)) continue;
      thread.gil = gil_of(interpreter);
      if (current_frame(state) == 0) continue;
      thread.state = state;
      if (state != last_state) thread.misses = 0;
      return;
    }
  }
}

uint64_t FrameReader::gil_of(uint64_t interpreter) {
  return layout_.runtime.gil != kAbsent ? runtime_ + layout_.runtime.gil
                                        : view_.at(interpreter + layout_.interpreter.gil_pointer);
}

bool FrameReader::walk(uint64_t state) {
  raw_.clear();
  const uint64_t frame = current_frame(state);
  if (layout_.linking == Linking::entry_frames) return walk_entry_frames(frame);
  if (!read_c_frames(state)) return false;
  return layout_.linking == Linking::c_frames ? walk_c_frames(frame) : walk_frame_objects(frame);
}

// The last of the chain is in the thread's state, and stands for no call. 3.10 leaves its link
// uninitialized.
bool FrameReader::read_c_frames(uint64_t state) {
  constexpr uint64_t kStateBytes = 512;
  c_frames_.clear();
  const bool are_needed = layout_.linking == Linking::c_frames || most_frames_ > 1;
  if (layout_.thread.c_frame == kAbsent || !are_needed) return true;
  uint64_t address = view_.at(state + layout_.thread.c_frame);
  while (address != 0 && address - state >= kStateBytes && c_frames_.size() <= most_frames_) {
    const uint64_t previous = view_.at(address + layout_.c_frame.previous);
    if (previous == 0) break;
    const bool has_frame = layout_.c_frame.frame != kAbsent;
    c_frames_.push_back({address, has_frame ? view_.at(address + layout_.c_frame.frame) : 0});
    address = previous;
  }
  return view_.ok();
}

// Gives the frame's caller.
uint64_t FrameReader::add_frame(uint64_t frame, uint64_t anchor, bool starts_run) {
  const uint64_t instruction = frame + layout_.frame.instruction;
  raw_.push_back({.code = view_.at(frame + layout_.frame.code) & ~kReferenceTags,
                  .instruction = layout_.linking == Linking::frame_objects
                                     ? static_cast<uint64_t>(view_.at<int32_t>(instruction))
                                     : view_.at(instruction),
                  .anchor = anchor,
                  .starts_run = starts_run});
  return view_.at(frame + layout_.frame.previous);
}

bool FrameReader::walk_frame_objects(uint64_t frame) {
  while (frame != 0 && !is_full()) frame = add_frame(frame, 0, true);
  if (c_frames_.size() != raw_.size()) return true;
  for (size_t index = 0; index < raw_.size(); ++index)
    raw_[index].anchor = c_frames_[index].address;
  return true;
}

bool FrameReader::walk_c_frames(uint64_t frame) {
  for (size_t run = 0; run < c_frames_.size(); ++run) {
    const uint64_t end = run + 1 < c_frames_.size() ? c_frames_[run + 1].frame : 0;
    for (bool is_first = true; frame != end; is_first = false) {
      if (is_full()) return true;
      if (frame == 0) return false;
      frame = add_frame(frame, c_frames_[run].address, is_first);
    }
  }
  return frame == 0;
}

bool FrameReader::walk_entry_frames(uint64_t frame) {
  size_t run_start = 0;
  for (size_t steps = 0; frame != 0; ++steps) {
    if (steps > 2 * most_frames_ + 4) return false;
    if (view_.at<uint8_t>(frame + layout_.frame.owner) >= kFirstOwnerOnTheStack) {
      for (; run_start < raw_.size(); ++run_start) raw_[run_start].anchor = frame;
      frame = view_.at(frame + layout_.frame.previous);
    } else if (is_full()) {
      return true;
    } else {
      frame = add_frame(frame, 0, raw_.size() == run_start);
    }
  }
  return run_start == raw_.size();
}

bool FrameReader::name_frames(InterpretedStack& stack) {
  for (const RawFrame& raw : raw_) codes_.expect(raw.code, view_);
  view_.fetch_expected();
  stack.is_whole = !is_full();
  stack.frames.reserve(raw_.size());
  bool starts_run = false;
  for (const RawFrame& raw : raw_) {
    if (stack.frames.size() == most_frames_) break;
    const Code* code = codes_.find(raw.code, view_);
    if (code == nullptr) return false;
    auto offset = static_cast<int64_t>(raw.instruction);
    if (layout_.line_format == LineFormat::ranges) offset *= 2;
    if (layout_.code.instructions != kAbsent) {
      offset = static_cast<int64_t>(raw.instruction - raw.code - layout_.code.instructions);
      if (offset / 2 > view_.at<int64_t>(raw.code + kCodeUnits)) return false;
    }
    if (offset < -2) return false;
    starts_run |= raw.starts_run;
    if (!code->function) continue;
    if (std::exchange(starts_run, false)) stack.runs.push_back({0, raw.anchor});
    ++stack.runs.back().frames;
    stack.frames.push_back({code->function, code->function->place_of(code->lines.at(offset))});
  }
  return view_.ok();
}

}  // namespace op::python
