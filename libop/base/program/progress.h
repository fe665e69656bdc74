#pragma once

#include <cstdint>
#include <string>

namespace op {

// A line on stderr that shows how long work is going, and is erased at the end. It appears only on
// a terminal, and only once the work has taken half a second.
class Progress {
 public:
  explicit Progress(std::string label);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // A total of 0 means unknown.
  void update(uint64_t done, uint64_t total);

 private:
  std::string label_;
  uint64_t next_draw_ns_;
  bool drawn_ = false;
};

}  // namespace op
