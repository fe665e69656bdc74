#pragma once

#include <cstdint>
#include <functional>

namespace op::heap {

// Chooses the default interval: as fine as the program can afford. No fixed one suits both a tool
// that allocates two megabytes and a server that allocates a gigabyte a second. Each sample tells
// which interval chose it, so changes bias nothing.
class Pace {
 public:
  struct Clocks {
    uint64_t elapsed_ns = 0;
    uint64_t cpu_ns = 0;  // that the command has used
  };
  struct Cost {
    uint32_t frames = 0;
    uint64_t stack_bytes = 0;
    bool is_new_stack = false;  // which takes memory and disk too
    bool held_thread = false;
  };

  explicit Pace(std::function<Clocks()> read_clocks)
      : read_clocks_(std::move(read_clocks)), since_(read_clocks_()) {}

  uint64_t interval() const { return interval_; }

  void note_sample(uint64_t chosen_by, const Cost& cost);
  // A few times a second.
  void review(uint64_t live_bytes);

 private:
  static constexpr uint64_t kShortest = 1 << 10;

  void restart(uint64_t interval, Clocks now);

  std::function<Clocks()> read_clocks_;
  Clocks since_;
  uint64_t spent_ = 0;
  uint64_t interval_ = kShortest;
};

}  // namespace op::heap
