// The kernel's records, as a ring holds them and as a perf.data does.
#include <zstd.h>

#include <bit>

#include "daemon/collect/collector.h"
#include "daemon/record/perf_data/importer.h"
#include "daemon/sources/kernel/perf_records.h"
#include "libop/perf/record_decoder.h"
#include "libop/perf/ring_buffer.h"
#include "libop/session/reading/session_reader.h"
#include "tests/fuzz/targets/targets.h"
#include "tests/support/paths.h"
#include "tests/support/synthetic_records.h"

namespace op::fuzz {
namespace {

using test::RecordWriter;

constexpr uint64_t kKernelText = 0xffffffff81000000;

std::vector<perf_event_attr> seed_attrs() {
  perf_event_attr full = RecordWriter::usual_attr(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_READ |
                                                  PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK |
                                                  PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
  full.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_LOST;
  full.sample_regs_user = 0x1c0;  // bp, sp and ip
  full.sample_stack_user = 32;
  full.build_id = 1;
  return {RecordWriter::usual_attr(), RecordWriter::usual_attr(PERF_SAMPLE_CALLCHAIN), full};
}

std::string seed_records(const perf_event_attr& attr) {
  const RecordWriter writer(attr);
  const test::SyntheticTask task{.pid = 7, .time_ns = 100, .id = 1};
  const test::SyntheticTask child{.pid = 8, .time_ns = 200, .cpu = 1, .id = 1};
  const std::string stack = RecordWriter::pack(0UL, 0UL, 0UL, 0x1020UL);
  const std::vector<uint64_t> chain{PERF_CONTEXT_KERNEL, kKernelText, kKernelText + 9,
                                    PERF_CONTEXT_USER,   0x3010,      0x1020};
  const auto kernel = [&](uint64_t start, const std::string& path) {
    return writer.mmap(task, {start, 0x1000, path, start, 0, "", PERF_RECORD_MISC_KERNEL});
  };
  return kernel(kKernelText, "[kernel.kallsyms]_text") + kernel(kKernelText + 0x1000, "/no/a.ko") +
         writer.comm(task, "app", true) +
         writer.mmap2(task, {0x1000, 0x1000, "/no/app", 0, 0, "id"}) +
         writer.mmap(task, {0x3000, 0x1000, "//anon"}) +
         writer.mmap2(task, {0x5000, 64, "[vdso]"}) + writer.fork(task, 8, 8) +
         writer.sample(child, {0x3010, false, 5, chain, {0x9010, 0x9000, 0x3010}, stack}) +
         writer.sample(child, {kKernelText, true, 5, chain}) +
         writer.sample(
             child,
             {kKernelText, true, 5, {PERF_CONTEXT_KERNEL, kKernelText, kContextUserDeferred, 77}}) +
         writer.deferred_chain(child, 77, {0x3010, 0x1020}) +
         writer.sample(child, {0x3010, false, 5, {kContextUserDeferred, 78}}) +
         writer.mmap(child, {0x3000, 0x1000, "//anon"}) + writer.lost(child, 3) +
         writer.throttle(child) + writer.exit(child);
}

void require_sound(const Ledger& ledger, const Profile& profile) {
  require(ledger.balances() && ledger.attributed <= ledger.received, "the ledger balances");
  require(total_samples(profile) == ledger.attributed + counter(ledger.lost, loss::kNoMapping),
          "the counts are those of the ledger");
}

class SystemWithoutFiles final : public SystemProvider {
 public:
  std::shared_ptr<Binary> open_binary(const MappingRecord& mapping, uint64_t) override {
    return std::make_shared<Binary>(Image{.path = std::string(mapping.path)});
  }
  const Mapping* find_kernel_mapping(RuntimeAddress address, uint64_t) override {
    return kernel_.contains(address) ? &kernel_ : nullptr;
  }

 private:
  Mapping kernel_{RuntimeAddress(kKernelText), RuntimeAddress(kKernelText + 0x1000), FileOffset(),
                  std::make_shared<Binary>(Image{ImageKind::kernel, "kernel"})};
};

// An input is a perf_event_attr and then what the ring holds, which is made to wrap halfway.
bool parse_ring(std::string_view input) {
  ByteReader reader(input);
  const auto attr = reader.read<perf_event_attr>();
  const size_t size = reader.remaining() / 8 * 8;
  std::string memory(reader.bytes(size));
  memory.resize(std::bit_ceil(size + 8));
  const size_t before_wrap = size / 16 * 8;
  std::rotate(memory.begin(), memory.begin() + static_cast<ptrdiff_t>(before_wrap), memory.end());
  perf_event_mmap_page control{};
  control.data_tail = memory.size() - before_wrap;
  control.data_head = control.data_tail + size;
  RingReader ring(control, memory);
  ring.refresh();

  SystemWithoutFiles system;
  Collector collector(
      {.unwind = (attr.sample_type & PERF_SAMPLE_STACK_USER)  ? UnwindMethod::dwarf
                 : (attr.sample_type & PERF_SAMPLE_CALLCHAIN) ? UnwindMethod::frame_pointers
                                                              : UnwindMethod::none,
       .machine = static_cast<Architecture>(attr.config % 3)},
      system);
  const RecordDecoder decoder(attr);
  std::string joined;
  for (std::string_view record; !(record = ring.front(joined)).empty(); ring.pop()) {
    decoder.id_of(record);
    charge_record(collector, decoder.decode(record));
  }
  const Batch batch = collector.take_batch();
  require_sound(batch.ledger, batch.profile);
  require_storable(batch.profile, 1);
  return batch.ledger.attributed > 0;
}

Inputs ring_seeds() {
  Inputs seeds;
  for (const perf_event_attr& attr : seed_attrs()) {
    seeds.push_back(RecordWriter::pack(attr) + seed_records(attr));
  }
  return seeds;
}

bool parse_perf_data(std::string_view bytes) {
  const test::TempDir directory;
  PerfDataInput input(bytes);
  Ledger ledger;
  if (!accepts([&] {
        ledger = import_perf_data(input, {.name = "input", .session_dir = directory.path()},
                                  [](std::string_view) {});
      })) {
    return false;
  }
  const Session session = read_session(directory / "samples/current");
  require(session.warnings.empty(), "an import can be read");
  require_sound(ledger, session.profile);
  return ledger.attributed > 0;
}

std::string header_string(const std::string& text) {
  return RecordWriter::pack(static_cast<uint32_t>(text.size())) + text;
}

// By their bits: build IDs, the architecture, the command line and the names of the events.
std::vector<std::pair<uint64_t, std::string>> seed_features() {
  return {{2, perf_own_record(0, std::string(28, 'b') + "/no/app")},
          {6, header_string("x86_64")},
          {11, RecordWriter::pack(2U) + header_string("--") + header_string("app")},
          {12, RecordWriter::pack(1U, 0U, 0U) + header_string("cycles")}};
}

std::string file_form(const perf_event_attr& attr, const std::string& data) {
  constexpr uint64_t kHeaderBytes = 104;
  const std::string event = RecordWriter::pack(attr, kHeaderBytes, 8UL);
  const uint64_t data_start = kHeaderBytes + 8 + event.size();
  const uint64_t features_start = data_start + data.size() + 16 * seed_features().size();
  uint64_t bits = 0;
  std::string table, features;
  for (const auto& [bit, bytes] : seed_features()) {
    bits |= uint64_t{1} << bit;
    table += RecordWriter::pack(features_start + features.size(), bytes.size());
    features += bytes;
  }
  return "PERFILE2" +
         RecordWriter::pack(kHeaderBytes, event.size(), kHeaderBytes + 8, event.size(), data_start,
                            data.size(), 0UL, 0UL, bits, 0UL, 0UL, 0UL, 1UL) +
         event + data + table + features;
}

std::string pipe_form(const perf_event_attr& attr, const std::string& data) {
  std::string bytes = "PERFILE2" + RecordWriter::pack(16UL);
  for (const uint64_t id : {1, 2}) bytes += perf_own_record(64, RecordWriter::pack(attr, id));
  for (const auto& [bit, feature] : seed_features()) {
    bytes += perf_own_record(80, RecordWriter::pack(bit) + feature);
  }
  return bytes + perf_own_record(78, RecordWriter::pack(2UL, 1UL) + "name") + data;
}

Inputs perf_data_seeds() {
  Inputs seeds;
  for (const perf_event_attr& attr : seed_attrs()) {
    const std::string data = seed_records(attr) + perf_own_record(68, "");
    std::string packed(ZSTD_compressBound(data.size()), '\0');
    packed.resize(ZSTD_compress(packed.data(), packed.size(), data.data(), data.size(), 1));
    seeds.insert(seeds.end(), {file_form(attr, data), pipe_form(attr, data),
                               pipe_form(attr, perf_own_record(81, packed))});
  }
  return seeds;
}

}  // namespace

std::string perf_own_record(uint32_t type, const std::string& body) {
  const auto size = static_cast<uint16_t>(sizeof(perf_event_header) + body.size());
  return RecordWriter::pack(perf_event_header{type, 0, size}) + body;
}

const Target kRingRecords{"ring_records", parse_ring, ring_seeds};
const Target kPerfData{"perf_data", parse_perf_data, perf_data_seeds};

}  // namespace op::fuzz
