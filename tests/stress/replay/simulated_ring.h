#pragma once

#include <string>
#include <vector>

#include "daemon/sources/kernel/ring_queue.h"
#include "tests/stress/replay/script.h"

namespace op::stress {

// A ring in ordinary memory, read by the recorder's own reader.
class SimulatedRing {
 public:
  SimulatedRing(size_t bytes, const RecordDecoder& decoder)
      : data_(bytes, '\0'), reader_(control_, data_), source_(reader_, decoder, allowance_) {}

  // The kernel's part. There must be room.
  void write(const PackedSample& sample) {
    copy_in(control_.data_head, sample.head);
    control_.data_head += sample.size;
    copy_in(control_.data_head - sample.tail.size(), sample.tail);
    reader_.refresh();
  }

  // Another CPU writes a real ring, so none of it is in the reader's caches.
  void evict_from_cache() {
#ifdef __x86_64__
    constexpr uintptr_t kLineBytes = 64;
    for (const std::string_view piece : written_) {
      const char* line = piece.data() - reinterpret_cast<uintptr_t>(piece.data()) % kLineBytes;
      for (; line < piece.end(); line += kLineBytes) __builtin_ia32_clflush(line);
    }
    __builtin_ia32_mfence();
#endif
    written_.clear();
  }

  RecordQueue& source() {
    return source_;
  }

 private:
  void copy_in(uint64_t position, std::string_view bytes) {
    while (!bytes.empty()) {
      const size_t start = position % data_.size();
      const size_t size = bytes.copy(&data_[start], data_.size() - start);
      written_.emplace_back(&data_[start], size);
      bytes.remove_prefix(size);
      position += size;
    }
  }

  perf_event_mmap_page control_{};
  std::string data_;
  RingReader reader_;
  RescueAllowance allowance_;
  RingQueue source_;
  std::vector<std::string_view> written_;
};

}  // namespace op::stress
