#include <gmock/gmock.h>
#include <zstd.h>

#include <algorithm>
#include <random>

#include "daemon/record/perf_data/importer.h"
#include "daemon/record/perf_data/reader.h"
#include "daemon/record/perf_data/recorded_kernel.h"
#include "daemon/record/perf_data/round_sorter.h"
#include "libop/base/byte_reader.h"
#include "libop/session/reading/session_reader.h"
#include "tests/support/paths.h"

namespace op::test {
namespace {

std::string packed_words(std::initializer_list<uint64_t> words) {
  std::string bytes;
  for (const uint64_t word : words) bytes += bytes_of(word);
  return bytes;
}

std::string stored_record(uint32_t type, const std::string& body,
                          uint16_t misc = PERF_RECORD_MISC_USER) {
  const perf_event_header header{type, misc, static_cast<uint16_t>(sizeof(header) + body.size())};
  return std::string(bytes_of(header)) + body;
}

constexpr uint64_t kImportedTask = 0x700000007;  // pid and tid

std::string piped_start() {
  perf_event_attr attr{.type = PERF_TYPE_SOFTWARE, .size = sizeof(attr)};
  attr.sample_period = 100;
  attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  attr.read_format = PERF_FORMAT_LOST;
  attr.sample_id_all = 1;
  return "PERFILE2" + packed_words({16}) + stored_record(64, std::string(bytes_of(attr)));
}

std::string stored_mapping(std::string path, uint64_t time_ns) {
  path.resize(16);
  return stored_record(PERF_RECORD_MMAP, packed_words({kImportedTask, 0x1000, 0x1000, 0}) + path +
                                             packed_words({kImportedTask, time_ns}));
}

std::string stored_sample(uint64_t time_ns) {
  return stored_record(PERF_RECORD_SAMPLE, packed_words({0x1010, kImportedTask, time_ns}));
}

class PerfDataImport : public testing::Test {
 protected:
  Ledger import(const std::string& bytes) {
    PerfDataInput input(bytes);
    return import_perf_data(input, {.name = "input", .session_dir = dir_.path()},
                            [this](std::string_view line) { notices_ += line; });
  }

  std::map<std::string, uint64_t> samples_by_image() const {
    const Profile profile = read_session(dir_ / "samples/current").profile;
    std::map<std::string, uint64_t> samples;
    for (const Count& count : profile.counts) {
      samples[profile.images[profile.frames[profile.stacks[count.stack].frame].image].path] +=
          count.samples;
    }
    return samples;
  }

  TempDir dir_;
  std::string notices_;
};

TEST_F(PerfDataImport, AMappingInTheNextRoundStillComesFirst) {
  const std::string round = stored_record(kFinishedRound, "");
  import(piped_start() + stored_mapping("/no/first", 10) + round + stored_sample(20) +
         stored_sample(40) + stored_sample(50) + round + stored_mapping("/no/second", 30) + round);
  EXPECT_THAT(samples_by_image(),
              testing::ElementsAre(testing::Pair("/no/first", 1), testing::Pair("/no/second", 2)));
}

TEST_F(PerfDataImport, TimeInAGuestIsKept) {
  const auto guest_sample = [](uint16_t mode) {
    return stored_record(PERF_RECORD_SAMPLE, packed_words({0x1010, kImportedTask, 30}), mode);
  };
  const Ledger ledger = import(piped_start() + stored_mapping("/no/qemu", 10) + stored_sample(20) +
                               guest_sample(PERF_RECORD_MISC_GUEST_USER) +
                               guest_sample(PERF_RECORD_MISC_GUEST_KERNEL));
  EXPECT_EQ(ledger.attributed, 3U);
  EXPECT_THAT(samples_by_image(),
              testing::ElementsAre(testing::Pair("/no/qemu", 1), testing::Pair("[guest]", 2)));
}

TEST_F(PerfDataImport, ARecordMaySpanCompressedPieces) {
  std::string plain = stored_mapping("/no/first", 1);
  for (uint64_t time_ns = 2; time_ns < 20'002; ++time_ns) plain += stored_sample(time_ns);
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 1));
  std::string bytes = piped_start();
  for (size_t at = 0; at < packed.size(); at += 1001) {
    const std::string piece = packed.substr(at, 1001);
    bytes += at % 2 == 0 ? stored_record(81, piece)
                         : stored_record(83, packed_words({piece.size()}) + piece + "padding");
  }
  EXPECT_EQ(import(bytes).attributed, 20'000U);
  EXPECT_EQ(notices_, "");
}

TEST_F(PerfDataImport, AHardwareTraceIsSkippedWithANotice) {
  const std::string trace =
      stored_record(71, packed_words({24, 0, 0, 0, 0})) + std::string(24, '\xff');
  EXPECT_EQ(
      import(piped_start() + stored_mapping("/no/first", 1) + trace + stored_sample(2)).attributed,
      1U);
  EXPECT_THAT(notices_, testing::HasSubstr("hardware trace"));
}

TEST_F(PerfDataImport, ALossThatPerfRepeatsCountsOnce) {
  const Ledger ledger =
      import(piped_start() + stored_mapping("/no/first", 1) + stored_sample(2) +
             stored_record(PERF_RECORD_LOST, packed_words({0, 5, kImportedTask, 3})) +
             stored_record(PERF_RECORD_LOST_SAMPLES, packed_words({7, 0, 0})));
  EXPECT_EQ(ledger.total_lost(), 7U);
  EXPECT_EQ(ledger.received, 8U);
}

TEST_F(PerfDataImport, DamageGivesASoundSessionOrAnError) {
  const std::string sound = piped_start() + stored_mapping("/no/first", 1) + stored_sample(2) +
                            stored_record(kFinishedRound, "") + stored_sample(3) + stored_sample(4);
  std::mt19937 random(1);
  int imports = 0;
  for (int trial = 0; trial < 100; ++trial) {
    std::string bytes = sound;
    for (int i = 0; i < 4; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    try {
      EXPECT_TRUE(import(bytes).balances());
    } catch (const Error&) {
      continue;
    }
    EXPECT_THAT(read_session(dir_ / "samples/current").warnings, testing::IsEmpty());
    ++imports;
  }
  EXPECT_GT(imports, 10);
}

TEST(PerfDataHeader, APathWithTwoBuildIdsHasNone) {
  const auto entry = [](char letter, std::string path) {
    path.resize(16);
    return stored_record(0, "pid_" + std::string(20, letter) + std::string(4, '\0') + path);
  };
  PerfDataHeader header;
  header.add_build_ids(entry('a', "/libc") + entry('b', "/libc") + entry('a', "/libc") +
                       entry('c', "/sh") + entry('c', "/sh"));
  EXPECT_THAT(header.build_ids, testing::ElementsAre(testing::Pair("/libc", ""),
                                                     testing::Pair("/sh", std::string(20, 'c'))));
}

TEST(RoundSorter, HoldsNoMoreThanItsLimit) {
  std::vector<uint64_t> times;
  RoundSorter sorter(
      [&](const TimedRecord& record) {
        EXPECT_EQ(ByteReader(record.bytes).u64(), record.time_ns);
        times.push_back(record.time_ns);
      },
      size_t{1} << 20);
  for (uint64_t i = 1; i <= 1000; ++i) {
    const uint64_t time_ns = i ^ 1;
    sorter.add({time_ns, packed_words({time_ns}) + std::string(8000, 'x')});
    EXPECT_LE((i - times.size()) * 8000, size_t{1} << 20);
  }
  sorter.finish();
  EXPECT_EQ(times.size(), 1000U);
  EXPECT_TRUE(std::is_sorted(times.begin(), times.end()));
}

TEST(RecordedKernel, IsNamedOnlyIfItsBuildIsTheRunningOne) {
  const TempDir root;
  std::filesystem::create_directories(root / "proc");
  std::filesystem::create_directories(root / "sys/kernel");
  write_file(root / "proc/kallsyms",
             "ffffffff81000000 T _text\nffffffff81000100 T schedule\nffffffff81000200 T _etext\n");
  write_file(root / "sys/kernel/notes", std::string("\4\0\0\0\4\0\0\0\3\0\0\0GNU\0same", 20));
  for (const std::string id : {"same", "else", ""}) {
    PerfDataHeader header;
    header.build_ids["[kernel.kallsyms]"] = id;
    RecordedKernel kernel(header, root.path());
    const RuntimeAddress base(0xffffffff92000000);  // another boot's
    kernel.add({.start = base,
                .size = 0x200,
                .offset = FileOffset(base.value),
                .path = "[kernel.kallsyms]_text"});
    const Mapping& mapping = *kernel.find(base + 0x110);
    Batch batch{.profile = {.images = {mapping.binary->identify()},
                            .frames = {{0, mapping.offset_of(base + 0x110)}}},
                .binaries = {mapping.binary}};
    kernel.add_names(batch);
    const std::vector<SavedSymbol>& names = batch.profile.images[0].symbols;
    EXPECT_EQ(names.empty() ? "" : names[0].name, id == "same" ? "schedule" : "");
  }
}

}  // namespace
}  // namespace op::test
