#include "daemon/sources/heap/records.h"

#include <linux/perf_event.h>
#include <unistd.h>

#include "libop/base/byte_reader.h"

namespace op::heap {

Sample Record::sample() const {
  return {.time_ns = head.time_ns,
          .pid = head.pid,
          .tid = head.tid,
          .address = RuntimeAddress(capture.registers[kPcIndex]),
          .register_abi = PERF_SAMPLE_REGS_ABI_64,
          .register_mask = kRegisterMask,
          .registers = WordView(
              {reinterpret_cast<const char*>(capture.registers.data()), sizeof(capture.registers)}),
          .stack = stack,
          .stack_filled = (head.flags & kStackFilled) != 0};
}

std::optional<Record> decode(const TimedRecord& timed) {
  constexpr uint64_t kLargest = uint64_t{1} << 56;
  static const auto page_bytes = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  ByteReader reader(timed.bytes);
  Record record{.head = reader.read<RecordHead>()};
  RecordHead& head = record.head;
  head.time_ns = timed.time_ns;
  if (record.has_capture()) record.capture = reader.read<Capture>();
  if (!reader.ok() || head.kind < RecordKind::start || head.kind > RecordKind::undo ||
      head.pid <= 0 || head.tid <= 0 || record.capture.interval > kLargest) {
    return std::nullopt;
  }
  record.stack = timed.bytes.substr(timed.bytes.size() - reader.remaining());
  // No such memory exists, but a program may well ask to unmap it.
  if (head.size > kLargest || (record.allocator() == Allocator::mmap && head.address > kLargest)) {
    if (record.has_capture()) return std::nullopt;
    head.address = head.size = 0;
  }
  if (record.allocator() == Allocator::mmap) {
    head.size = (head.size + page_bytes - 1) / page_bytes * page_bytes;
    record.capture.interval = 1;
    if (record.has_capture() && head.size == 0) return std::nullopt;
  }
  return record;
}

}  // namespace op::heap
