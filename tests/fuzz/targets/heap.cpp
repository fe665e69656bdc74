// What a program may write into a lane of the memory that it shares with the recorder.
#include <cstring>

#include "daemon/sources/heap/accounts.h"
#include "daemon/sources/heap/lane_queue.h"
#include "libop/base/byte_reader.h"
#include "tests/fuzz/targets/targets.h"
#include "tests/support/synthetic_records.h"

namespace op::fuzz {
namespace {

constexpr uint64_t kLaneEndNs = 1'000'000'000;

class SystemOfOneProgram final : public SystemProvider {
 public:
  std::shared_ptr<Binary> open_binary(const MappingRecord& mapping, uint64_t) override {
    return std::make_shared<Binary>(Image{.path = std::string(mapping.path)});
  }
  const Mapping* find_kernel_mapping(RuntimeAddress, uint64_t) override { return nullptr; }
};

void charge_heap_record(const TimedRecord& timed, heap::Accounts& accounts, Collector& collector) {
  const std::optional<heap::Record> record = heap::decode(timed);
  if (!record) return collector.lose(loss::kMalformed, 1);
  if (record->head.kind == heap::RecordKind::start) {
    accounts.end_program(record->head.pid, timed.time_ns);  // as the exec before it would
  } else if (!accounts.is_allocation(*record)) {
    accounts.release(*record);
  } else if (const auto stack = collector.remember(record->sample(), [](auto&) { return true; })) {
    accounts.allocate(*record, *stack, collector);
  }
}

// An input is how far the lane's head moves at each of two looks, and then the lane's bytes.
bool parse_heap_lane(std::string_view input) {
  ByteReader reader(input);
  const uint64_t steps[] = {reader.u64(), reader.u64()};
  const std::string_view bytes =
      reader.bytes(std::min<size_t>(reader.remaining(), heap::kLaneBytes));
  static heap::Lane lane;
  lane.data.fill(0);
  lane.head = lane.tail = 0;
  std::copy(bytes.begin(), bytes.end(), lane.data.begin());

  SystemOfOneProgram system;
  Collector collector({.unwind = UnwindMethod::dwarf, .machine = Architecture::x86_64}, system);
  collector.follow(
      0, MappingRecord{7, 7, CpuMode::user, true, RuntimeAddress(0x1000), 0x1000, {}, "/app"});
  collector.follow(
      0, MappingRecord{7, 7, CpuMode::user, true, RuntimeAddress(0x3000), 0x1000, {}, "//anon"});
  heap::Accounts accounts(0, 10 * kMillisecondNs);
  heap::LaneQueue queue(lane, [] {});
  Ledger ledger;
  for (const uint64_t step : steps) {
    lane.head += step;
    queue.refresh([] { return heap::LaneQueue::Times{.now_ns = kLaneEndNs}; });
    for (std::optional<TimedRecord> record; (record = queue.front()); queue.pop()) {
      require(record->time_ns <= kLaneEndNs, "no record holds the lane up");
      charge_heap_record(*record, accounts, collector);
    }
    require(lane.tail == lane.head, "the writers get their room back");
    collector.lose(loss::kMalformed, queue.take_faults());
    accounts.settle(collector);
    accounts.restate(collector);
    const Batch batch = collector.take_batch();
    require(batch.ledger.balances(), "the ledger balances");
    require_storable(batch.profile, heap::metrics(0).size());
    ledger += batch.ledger;
  }
  return reader.ok() && !ledger.lost.contains(loss::kMalformed);
}

Inputs heap_lane_seeds() {
  using heap::RecordKind;
  using test::RecordWriter;
  uint64_t time_ns = 0;
  const auto record = [&](RecordKind kind, uint64_t address, uint64_t size, uint16_t flags = 0,
                          uint64_t pc = 0x1010) {
    heap::Capture capture{.interval = 512};
    capture.registers.fill(0x9000);
    capture.registers[heap::kPcIndex] = pc;
    const bool has_stack = kind >= RecordKind::block && kind <= RecordKind::moved_mapping;
    const std::string body = has_stack ? RecordWriter::pack(capture, 0UL, 0x3020UL) : "";
    const auto bytes = static_cast<uint32_t>(sizeof(heap::RecordHead) + body.size());
    time_ns += 3'000'000;
    return RecordWriter::pack(heap::RecordHead{bytes, kind, flags, 7, 7, time_ns, address, size}) +
           body;
  };
  std::string first = record(RecordKind::block, 0x5000, 100);
  first += record(RecordKind::block, 0x5100, 4000, heap::kHeld, 0x3010);
  first += record(RecordKind::mapping, 0x100000, 0x40000);
  first += record(RecordKind::free, 0x5000, 0, heap::kMayFail);
  std::string second = record(RecordKind::undo, 0x5000, 0);
  second += record(RecordKind::unmap, 0x110000, 0x10000, heap::kMayFail);
  second += record(RecordKind::moved_mapping, 0x200000, 0x20000);
  second += record(RecordKind::free, 0x5100, 0);
  second += record(RecordKind::start, 0, 0);
  return {RecordWriter::pack(first.size(), second.size()) + first + second};
}

}  // namespace

const Target kHeapLane{"heap_lane", parse_heap_lane, heap_lane_seeds};

}  // namespace op::fuzz
