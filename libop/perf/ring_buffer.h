#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "libop/base/files/unique_fd.h"

namespace op {

// Reads the records in a ring's memory, in place.
class RingReader {
 public:
  // The size of `data` is a power of two.
  RingReader(perf_event_mmap_page& control, std::string_view data)
      : control_(control), data_(data), head_(control.data_tail), tail_(control.data_tail) {}

  // Takes note of what the kernel has written so far. Nothing later is seen until the next call.
  void refresh() { head_ = __atomic_load_n(&control_.data_head, __ATOMIC_ACQUIRE); }
  uint64_t unread_bytes() const { return head_ - tail_; }
  uint64_t capacity() const { return data_.size(); }

  // The oldest whole record, or nothing. It is valid until pop(), which gives its room back.
  // One that wraps round the end is put together in `joined`.
  std::string_view front(std::string& joined);
  void pop();

  // For another thread, which looks at records without taking them. Positions only grow.
  uint64_t written() const { return __atomic_load_n(&control_.data_head, __ATOMIC_ACQUIRE); }
  uint64_t released() const { return __atomic_load_n(&control_.data_tail, __ATOMIC_ACQUIRE); }
  uint64_t word_at(uint64_t position) const;

 private:
  perf_event_mmap_page& control_;
  std::string_view data_;
  uint64_t head_;
  uint64_t tail_;
  uint16_t front_size_ = 0;
};

// One CPU's ring. It belongs to an idle event on the calling thread, so it outlasts the tasks whose
// events write to it, and the CPU going offline. Those events must use CLOCK_MONOTONIC.
class RingBuffer {
 public:
  // `bytes` is a power of two, and at least a page. Gives null if that much memory may not be
  // locked; throws on any other failure.
  static std::unique_ptr<RingBuffer> create(int cpu, size_t bytes, size_t wakeup_bytes);
  RingBuffer(const RingBuffer&) = delete;
  RingBuffer& operator=(const RingBuffer&) = delete;
  ~RingBuffer();

  // Sends the records of an event on the same CPU here.
  void attach(int event_fd) const;

  // Polls readable each time `wakeup_bytes` more have been written.
  int fd() const { return owner_.get(); }
  RingReader& reader() { return reader_; }

 private:
  RingBuffer(UniqueFd owner, void* memory, size_t data_bytes);

  UniqueFd owner_;
  void* memory_;
  RingReader reader_;
};

size_t page_bytes();

}  // namespace op
