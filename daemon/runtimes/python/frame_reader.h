#pragma once

#include <absl/container/flat_hash_map.h>

#include "daemon/collect/interpreters.h"
#include "daemon/runtimes/python/code_cache.h"

namespace op::python {

// Reads the frames of one process's threads, for one thread of ours at a time. Whatever is in the
// memory, a read is bounded, and gives either frames that passed every check or a doubt.
class FrameReader {
 public:
  FrameReader(const Layout& layout, uint64_t runtime, size_t most_frames, Qualifier qualifier);

  // `tid` is the thread's number as its own process sees it.
  InterpretedStack read(Memory& memory, int32_t tid);
  void forget_thread(int32_t tid) { threads_.erase(tid); }

 private:
  struct Thread {
    uint64_t state = 0;  // its PyThreadState, when it last had frames
    uint64_t gil = 0;
    uint32_t misses = 0;
    std::vector<uint64_t> blocks;  // that its last walk looked at
  };
  struct RawFrame {
    uint64_t code = 0;
    uint64_t instruction = 0;
    uint64_t anchor = 0;  // of its run
    bool starts_run = false;
  };
  struct CFrame {
    uint64_t address = 0;
    uint64_t frame = 0;
  };

  uint64_t current_frame(uint64_t state);
  bool belongs_to(uint64_t state, int32_t tid);
  void find_state(int32_t tid, Thread& thread);
  uint64_t gil_of(uint64_t interpreter);
  // Each of these is false if the links make no sense.
  bool read_c_frames(uint64_t state);
  bool walk_frame_objects(uint64_t frame);
  bool walk_c_frames(uint64_t frame);
  bool walk_entry_frames(uint64_t frame);
  bool walk(uint64_t state);
  bool name_frames(InterpretedStack& stack);
  uint64_t add_frame(uint64_t frame, uint64_t anchor, bool starts_run);
  bool is_full() const { return raw_.size() > most_frames_; }

  const Layout layout_;
  const uint64_t runtime_;
  const size_t most_frames_;
  MemoryView view_;
  CodeCache codes_;
  absl::flat_hash_map<int32_t, Thread> threads_;
  std::vector<RawFrame> raw_;     // innermost first
  std::vector<CFrame> c_frames_;  // likewise
};

}  // namespace op::python
