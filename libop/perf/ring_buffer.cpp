#include "libop/perf/ring_buffer.h"

#include <sys/ioctl.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <ctime>

#include "libop/base/error.h"
#include "libop/perf/event_open.h"

namespace op {

std::string_view RingReader::front(std::string& joined) {
  if (head_ == tail_) return {};
  // Records are whole words, so a header never wraps.
  const size_t start = tail_ & (data_.size() - 1);
  perf_event_header header{};
  std::memcpy(&header, data_.data() + start, sizeof(header));
  if (header.size < sizeof(header) || header.size % sizeof(uint64_t) != 0 ||
      header.size > unread_bytes()) {
    tail_ = head_;  // there is no telling where the next record starts
    front_size_ = 0;
    pop();
    return {};
  }
  front_size_ = header.size;
  __builtin_prefetch(data_.data() + ((start + header.size) & (data_.size() - 1)));
  const std::string_view record = data_.substr(start, header.size);
  if (record.size() == header.size) return record;
  return joined.assign(record).append(data_.substr(0, header.size - record.size()));
}

void RingReader::pop() {
  tail_ += std::exchange(front_size_, 0);
  __atomic_store_n(&control_.data_tail, tail_, __ATOMIC_RELEASE);
}

uint64_t RingReader::word_at(uint64_t position) const {
  uint64_t word = 0;
  std::memcpy(&word, data_.data() + (position & (data_.size() - sizeof(word))), sizeof(word));
  return word;
}

std::unique_ptr<RingBuffer> RingBuffer::create(int cpu, size_t bytes, size_t wakeup_bytes) {
  perf_event_attr attr = dummy_event();
  attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
  attr.watermark = 1;
  attr.wakeup_watermark = static_cast<uint32_t>(wakeup_bytes);
  UniqueFd owner = open_event(attr, kThisThread, cpu);
  if (!owner) fail_open("a ring buffer", attr, kThisThread);
  void* memory =
      mmap(nullptr, page_bytes() + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, owner.get(), 0);
  if (memory == MAP_FAILED) {
    if (errno == EPERM || errno == ENOMEM) return nullptr;
    fail_errno("map", "a ring buffer");
  }
  return std::unique_ptr<RingBuffer>(new RingBuffer(std::move(owner), memory, bytes));
}

RingBuffer::RingBuffer(UniqueFd owner, void* memory, size_t data_bytes)
    : owner_(std::move(owner)),
      memory_(memory),
      reader_(*static_cast<perf_event_mmap_page*>(memory),
              {static_cast<const char*>(memory) + page_bytes(), data_bytes}) {}

RingBuffer::~RingBuffer() {
  munmap(memory_, page_bytes() + reader_.capacity());
}

void RingBuffer::attach(int event_fd) const {
  if (ioctl(event_fd, PERF_EVENT_IOC_SET_OUTPUT, owner_.get()) != 0) {
    fail_errno("share", "a ring buffer");
  }
}

size_t page_bytes() {
  return static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

}  // namespace op
