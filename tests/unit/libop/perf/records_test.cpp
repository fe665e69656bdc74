#include <gtest/gtest.h>

#include <random>

#include "libop/perf/record_decoder.h"
#include "libop/perf/ring_buffer.h"
#include "tests/support/synthetic_records.h"

namespace op::test {
namespace {

const SyntheticTask kTask{.pid = 10, .tid = 11, .time_ns = 5000, .cpu = 3, .id = 77};
const SyntheticSample kSample{
    .address = 0x1234,
    .period = 99,
    .call_chain = {static_cast<uint64_t>(PERF_CONTEXT_USER), 0x1234, 0x5678},
    .registers = {7, 8, 9},
    .stack = "sixteen of them."};

perf_event_attr random_attr(std::mt19937_64& random) {
  perf_event_attr attr{};
  attr.sample_type = random() & (PERF_SAMPLE_IDENTIFIER * 2 - 1);
  attr.read_format = random() & (PERF_FORMAT_LOST * 2 - 1);
  attr.branch_sample_type = random() & PERF_SAMPLE_BRANCH_HW_INDEX;
  attr.sample_id_all = random() & 1;
  attr.sample_period = 500;
  attr.sample_regs_user = 0b10101;
  attr.sample_stack_user = 64;
  return attr;
}

TEST(RecordDecoder, FindsEachFieldWhateverElseIsPresent) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 2000; ++round) {
    const perf_event_attr attr = random_attr(random);
    const auto has = [&](uint64_t field) { return (attr.sample_type & field) != 0; };
    const RecordDecoder decoder(attr);
    const std::string bytes = RecordWriter(attr).sample(kTask, kSample);
    const Record record = decoder.decode(bytes);
    const auto& sample = std::get<SampleRecord>(record.body);
    const uint64_t id = has(PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER) ? 77 : 0;
    ASSERT_EQ(decoder.id_of(bytes), id);
    ASSERT_EQ(record.time_ns, has(PERF_SAMPLE_TIME) ? 5000 : 0);
    ASSERT_EQ(sample.address.value, has(PERF_SAMPLE_IP) ? 0x1234 : 0);
    ASSERT_EQ(sample.tid, has(PERF_SAMPLE_TID) ? 11 : -1);
    ASSERT_EQ(sample.cpu, has(PERF_SAMPLE_CPU) ? 3 : -1);
    ASSERT_EQ(sample.period, has(PERF_SAMPLE_PERIOD) ? 99 : 500);
    ASSERT_EQ(sample.call_chain.empty() ? 0 : sample.call_chain[2],
              has(PERF_SAMPLE_CALLCHAIN) ? 0x5678 : 0);
    ASSERT_EQ(sample.registers.empty() ? 0 : sample.registers[2],
              has(PERF_SAMPLE_REGS_USER) ? 9 : 0);
    ASSERT_EQ(sample.stack,
              has(PERF_SAMPLE_REGS_USER) && has(PERF_SAMPLE_STACK_USER) ? kSample.stack : "");

    const std::string name = RecordWriter(attr).comm(kTask, "worker");
    ASSERT_EQ(decoder.time_of(name), attr.sample_id_all ? record.time_ns : 0);
    ASSERT_EQ(decoder.id_of(name), attr.sample_id_all ? id : 0);
  }
}

TEST(RecordDecoder, ReadsBothKindsOfMapping) {
  const perf_event_attr attr = RecordWriter::usual_attr();
  const SyntheticMapping mapping{0x1000, 0x2000, "/lib/a b.so", 0x3000, 42};
  for (const std::string& bytes :
       {RecordWriter(attr).mmap(kTask, mapping), RecordWriter(attr).mmap2(kTask, mapping)}) {
    const auto decoded = std::get<MappingRecord>(RecordDecoder(attr).decode(bytes).body);
    EXPECT_EQ(decoded.path, "/lib/a b.so");
    EXPECT_EQ(decoded.size, 0x2000);
    EXPECT_EQ(decoded.offset, FileOffset(0x3000));
    EXPECT_EQ(decoded.file.inode, bytes[0] == PERF_RECORD_MMAP2 ? 42 : 0);
  }
}

TEST(RecordDecoder, TakesABuildIdOnlyIfTheEventAskedForOne) {
  perf_event_attr attr = RecordWriter::usual_attr();
  const std::string leaked = RecordWriter(attr).mmap2(
      kTask,
      {.path = "/a", .inode = 42, .misc = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_BUILD_ID});
  EXPECT_EQ(std::get<MappingRecord>(RecordDecoder(attr).decode(leaked).body).file.inode, 42);
  attr.build_id = 1;
  const std::string real = RecordWriter(attr).mmap2(kTask, {.path = "/a", .build_id = "identity"});
  EXPECT_EQ(std::get<MappingRecord>(RecordDecoder(attr).decode(real).body).build_id, "identity");
}

TEST(RecordDecoder, CallsEveryShortenedSampleMalformed) {
  perf_event_attr attr = RecordWriter::usual_attr(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
                                                  PERF_SAMPLE_STACK_USER);
  attr.sample_regs_user = 0b111;
  attr.sample_stack_user = 32;
  const std::string whole = RecordWriter(attr).sample(kTask, kSample);
  for (size_t size = 0; size < whole.size(); ++size) {
    const std::string part = whole.substr(0, size);
    EXPECT_TRUE(std::holds_alternative<MalformedRecord>(RecordDecoder(attr).decode(part).body))
        << size;
  }
}

class RingReaderTest : public testing::Test {
 protected:
  void write(const std::string& record) {
    for (const char byte : record) data_[control_.data_head++ % data_.size()] = byte;
  }

  perf_event_mmap_page control_{};
  std::string data_ = std::string(256, '\0');
  std::string joined_;
  RingReader reader_{control_, data_};
  RecordWriter writer_{RecordWriter::usual_attr()};
};

TEST_F(RingReaderTest, JoinsRecordsThatWrapAndGivesTheirRoomBack) {
  for (size_t round = 0; round < 100; ++round) {
    const std::string record = writer_.comm(kTask, std::string(round, 'x'));
    write(record);
    EXPECT_EQ(reader_.front(joined_), "") << "before a refresh";
    reader_.refresh();
    EXPECT_EQ(reader_.front(joined_), record);
    EXPECT_LT(control_.data_tail, control_.data_head);
    reader_.pop();
    EXPECT_EQ(control_.data_tail, control_.data_head);
  }
}

TEST_F(RingReaderTest, RecoversFromAHeaderOfNoSize) {
  write(std::string(16, '\0'));
  reader_.refresh();
  EXPECT_EQ(reader_.front(joined_), "");
  write(writer_.exit(kTask));
  reader_.refresh();
  EXPECT_EQ(reader_.front(joined_), writer_.exit(kTask));
}

}  // namespace
}  // namespace op::test
