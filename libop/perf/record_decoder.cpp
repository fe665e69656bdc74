#include "libop/perf/record_decoder.h"

#include <array>
#include <bit>

namespace op {
namespace {

constexpr size_t kWordBytes = sizeof(uint64_t);

// The one-word fields that start a sample, and those that end any other record, last first.
constexpr uint64_t kLeadingFields[] = {PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP,   PERF_SAMPLE_TID,
                                       PERF_SAMPLE_TIME,       PERF_SAMPLE_ADDR, PERF_SAMPLE_ID};
constexpr uint64_t kTrailingFields[] = {PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_CPU,
                                        PERF_SAMPLE_STREAM_ID,  PERF_SAMPLE_ID,
                                        PERF_SAMPLE_TIME,       PERF_SAMPLE_TID};

template <size_t Size>
int index_among(const uint64_t (&fields)[Size], uint64_t present, uint64_t wanted) {
  int index = 0;
  for (const uint64_t field : fields) {
    if ((present & field) == 0) continue;
    if (field == wanted) return index;
    ++index;
  }
  return -1;
}

CpuMode mode_of(const perf_event_header& header) {
  switch (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_KERNEL:
      return CpuMode::kernel;
    case PERF_RECORD_MISC_USER:
    case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
      return CpuMode::user;
    case PERF_RECORD_MISC_GUEST_KERNEL:
    case PERF_RECORD_MISC_GUEST_USER:
      return CpuMode::guest;
    default:
      return CpuMode::other;
  }
}

ForkRecord read_task(ByteReader& reader) {
  ForkRecord task;
  task.pid = reader.read<int32_t>();
  task.parent_pid = reader.read<int32_t>();
  task.tid = reader.read<int32_t>();
  task.parent_tid = reader.read<int32_t>();
  return task;
}

// A count that no kernel reaches would make the ledger's sums wrap round.
void read_loss(ByteReader& reader, bool ring_overflow, Record& record) {
  constexpr uint64_t kMostLost = uint64_t{1} << 40;
  const uint64_t count = reader.u64();
  record.body = LostRecord{count, ring_overflow};
  if (count > kMostLost) record.body = MalformedRecord{};
}

}  // namespace

RecordDecoder::RecordDecoder(const perf_event_attr& attr)
    : attr_(attr),
      time_(place_of(PERF_SAMPLE_TIME)),
      id_(place_of(has(PERF_SAMPLE_IDENTIFIER) ? PERF_SAMPLE_IDENTIFIER : PERF_SAMPLE_ID)),
      thread_(place_of(PERF_SAMPLE_TID)) {}

RecordDecoder::Place RecordDecoder::place_of(uint64_t field) const {
  return {index_among(kLeadingFields, attr_.sample_type, field),
          attr_.sample_id_all ? index_among(kTrailingFields, attr_.sample_type, field) : -1};
}

uint64_t RecordDecoder::word_at(Place place, std::string_view bytes) {
  ByteReader reader(bytes);
  const uint32_t type = reader.read<perf_event_header>().type;
  const WordView words(reader.rest());
  // Types from 64 up are perf's own, and have no trailer.
  if (type >= 64) return 0;
  const int index = type == PERF_RECORD_SAMPLE ? place.in_sample : place.in_others;
  if (index < 0 || static_cast<size_t>(index) >= words.size()) return 0;
  return words[type == PERF_RECORD_SAMPLE ? index : words.size() - 1 - index];
}

uint64_t RecordDecoder::time_of(std::string_view bytes) const {
  return word_at(time_, bytes);
}

uint64_t RecordDecoder::id_of(std::string_view bytes) const {
  return word_at(id_, bytes);
}

Record RecordDecoder::decode(std::string_view bytes) const {
  ByteReader reader(bytes);
  const auto header = reader.read<perf_event_header>();
  Record record;
  record.time_ns = time_of(bytes);
  switch (header.type) {
    case PERF_RECORD_SAMPLE:
      read_sample(reader, record.body.emplace<SampleRecord>(SampleRecord{.mode = mode_of(header)}));
      break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
      record.body = read_mapping(reader, header);
      break;
    case PERF_RECORD_COMM:
      record.body = NameRecord{reader.read<int32_t>(), reader.read<int32_t>(), reader.c_string(),
                               (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0};
      break;
    case PERF_RECORD_FORK:
      record.body.emplace<ForkRecord>(read_task(reader)).synthesized =
          (header.misc & PERF_RECORD_MISC_FORK_EXEC) != 0;
      break;
    case PERF_RECORD_EXIT: {
      const ForkRecord task = read_task(reader);
      record.body = ExitRecord{task.pid, task.tid};
      break;
    }
    case PERF_RECORD_LOST:
      reader.skip(kWordBytes);
      read_loss(reader, true, record);
      break;
    case PERF_RECORD_LOST_SAMPLES:
      read_loss(reader, false, record);
      break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
      record.body = SwitchRecord{std::bit_cast<std::array<int32_t, 2>>(word_at(thread_, bytes))[1],
                                 (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0,
                                 (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0};
      break;
    case PERF_RECORD_THROTTLE:
      record.body = ThrottleRecord{};
      break;
    case kRecordCallChainDeferred:
      record.body =
          DeferredChainRecord{reader.u64(), WordView(reader.array(reader.u64(), kWordBytes))};
      break;
    default:
      break;
  }
  if (!reader.ok()) record.body = MalformedRecord{};
  return record;
}

void RecordDecoder::read_sample(ByteReader& reader, SampleRecord& sample) const {
  const auto skip_words = [&](uint64_t fields) {
    reader.skip(kWordBytes * std::popcount(uint64_t{attr_.sample_type & fields}));
  };
  skip_words(PERF_SAMPLE_IDENTIFIER);
  if (has(PERF_SAMPLE_IP)) sample.address = RuntimeAddress(reader.u64());
  if (has(PERF_SAMPLE_TID)) {
    sample.pid = reader.read<int32_t>();
    sample.tid = reader.read<int32_t>();
  }
  skip_words(PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
  if (has(PERF_SAMPLE_CPU)) {
    sample.cpu = reader.read<int32_t>();
    reader.skip(sizeof(uint32_t));
  }
  if (has(PERF_SAMPLE_PERIOD)) {
    sample.period = reader.u64();
  } else if (!attr_.freq && attr_.sample_period != 0) {
    sample.period = attr_.sample_period;
  }
  if (has(PERF_SAMPLE_READ)) skip_counter_values(reader);
  if (has(PERF_SAMPLE_CALLCHAIN)) {
    sample.call_chain = WordView(reader.array(reader.u64(), kWordBytes));
  }
  // Nothing after the user state is of use, so what comes before it need not always be read.
  if (has(PERF_SAMPLE_REGS_USER)) read_user_state(reader, sample);
}

void RecordDecoder::read_user_state(ByteReader& reader, SampleRecord& sample) const {
  if (has(PERF_SAMPLE_RAW)) sample.raw = reader.bytes(reader.u32());
  if (has(PERF_SAMPLE_BRANCH_STACK)) {
    constexpr uint64_t kBranchCounters = uint64_t{1} << 19;  // Linux 6.8
    const uint64_t branches = reader.u64();
    if (attr_.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) reader.skip(kWordBytes);
    reader.array(branches, sizeof(perf_branch_entry));
    if (attr_.branch_sample_type & kBranchCounters) reader.array(branches, kWordBytes);
  }
  sample.register_abi = reader.u64();
  if (sample.register_abi != PERF_SAMPLE_REGS_ABI_NONE) {
    sample.register_mask = attr_.sample_regs_user;
    sample.registers = WordView(reader.array(std::popcount(sample.register_mask), kWordBytes));
  }
  if (!has(PERF_SAMPLE_STACK_USER)) return;
  const std::string_view space = reader.bytes(reader.u64());
  if (space.empty()) return;
  sample.stack = space.substr(0, reader.u64());
  sample.stack_filled = sample.stack.size() == space.size();
}

void RecordDecoder::skip_counter_values(ByteReader& reader) const {
  const auto words = [&](uint64_t fields) {
    return static_cast<size_t>(std::popcount(uint64_t{attr_.read_format & fields}));
  };
  const uint64_t values = (attr_.read_format & PERF_FORMAT_GROUP) ? reader.u64() : 1;
  reader.array(words(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING), kWordBytes);
  reader.array(values, kWordBytes * (1 + words(PERF_FORMAT_ID | PERF_FORMAT_LOST)));
}

MappingRecord RecordDecoder::read_mapping(ByteReader& reader,
                                          const perf_event_header& header) const {
  MappingRecord mapping;
  mapping.mode = mode_of(header);
  mapping.executable = (header.misc & PERF_RECORD_MISC_MMAP_DATA) == 0;
  mapping.pid = reader.read<int32_t>();
  mapping.tid = reader.read<int32_t>();
  mapping.start = RuntimeAddress(reader.u64());
  mapping.size = reader.u64();
  mapping.offset = FileOffset(reader.u64());
  if (header.type == PERF_RECORD_MMAP2) {
    // The flag alone is not enough: it can leak from another tool's event on the same task.
    if (attr_.build_id && (header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
      const uint8_t size = reader.u8();
      reader.skip(3);
      mapping.build_id = reader.bytes(20).substr(0, size);
    } else {
      mapping.file = {reader.u32(), reader.u32(), reader.u64(), reader.u64()};
    }
    reader.skip(2 * sizeof(uint32_t));  // protection and flags
  }
  mapping.path = reader.c_string();
  return mapping;
}

}  // namespace op
