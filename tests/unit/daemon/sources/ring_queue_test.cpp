#include "daemon/sources/kernel/ring_queue.h"

#include <gtest/gtest.h>

#include "tests/support/synthetic_records.h"

namespace op::test {
namespace {

class TrackingQueueTest : public testing::Test {
 protected:
  void write(const std::string& record) {
    for (const char byte : record) data_[control_.data_head++ % data_.size()] = byte;
  }
  void write_name(uint64_t time_ns, size_t length = 1) {
    write(writer_.comm({.time_ns = time_ns}, std::string(length, 'x')));
  }
  // The time of each record, with "gap" before that of a gap.
  std::string drain() {
    std::string times;
    source_.refresh();
    for (; const auto record = source_.front(); source_.pop()) {
      times += (record->bytes.empty() ? " gap" : " ") + std::to_string(record->time_ns);
    }
    return times;
  }

  perf_event_mmap_page control_{};
  std::string data_ = std::string(4096, '\0');
  RingReader reader_{control_, data_};
  RecordWriter writer_{RecordWriter::usual_attr()};
  RescueAllowance allowance_;
  TrackingQueue source_{reader_, RecordDecoder(RecordWriter::usual_attr()), allowance_};
};

TEST_F(TrackingQueueTest, AFullRingEndsInAGapThatTheKernelsLaterNewsDoesNotRepeat) {
  write_name(10, 3800);
  EXPECT_EQ(drain(), " 10 gap10");
  EXPECT_EQ(drain(), "");
  write(writer_.lost({.time_ns = 90}, 5));
  write_name(90);
  EXPECT_EQ(drain(), " 90");
}

TEST_F(TrackingQueueTest, AnUnforeseenLossIsDatedFromTheLastRecordBeforeIt) {
  write_name(10);
  EXPECT_EQ(drain(), " 10");
  write(writer_.lost({.time_ns = 90}, 5));
  write_name(90);
  EXPECT_EQ(drain(), " gap10 90");
}

TEST_F(TrackingQueueTest, ARingThatWasFullWhenItWasRescuedStillEndsInAGap) {
  write_name(10, 3800);
  source_.rescue();
  EXPECT_EQ(control_.data_tail, control_.data_head);
  EXPECT_EQ(drain(), " 10 gap10");
}

class StackRing : public testing::Test {
 protected:
  static perf_event_attr attr() {
    perf_event_attr attr = RecordWriter::usual_attr(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
    attr.sample_regs_user = 1;
    attr.sample_stack_user = 2048;
    return attr;
  }
  // As the kernel does; false if there is no room.
  bool write(const std::string& stack) {
    const std::string record = RecordWriter(attr()).sample({}, {.registers = {0}, .stack = stack});
    if (control_.data_head + record.size() - control_.data_tail > data_.size()) return false;
    for (const char byte : record) data_[control_.data_head++ % data_.size()] = byte;
    return true;
  }
  SampleRecord front() {
    return std::get<SampleRecord>(decoder_.decode(queue_.front().value().bytes).body);
  }

  perf_event_mmap_page control_{};
  std::string data_ = std::string(8192, '\0');
  RingReader reader_{control_, data_};
  RecordDecoder decoder_{attr()};
  RescueAllowance allowance_;
  RingQueue queue_{reader_, decoder_, allowance_};
};

TEST_F(StackRing, AStackIsLentInPlaceAndRecalledOnlyWhenRoomIsShort) {
  write("first");
  queue_.refresh();
  const SampleRecord lent = front();
  EXPECT_TRUE(lent.stack.data() > data_.data() && lent.stack.data() < &data_.back());
  queue_.rescue();
  EXPECT_FALSE(queue_.recalled());

  for (size_t size = 2000; size <= 2048; ++size) {
    ASSERT_TRUE(write(std::string(size, 'x')));
    queue_.rescue();
  }
  EXPECT_TRUE(queue_.recalled());
  EXPECT_NE(lent.stack, "first");
  EXPECT_EQ(front().stack, "first");
  EXPECT_FALSE(queue_.recalled());
  queue_.refresh();
  for (size_t size = 2000; size <= 2048; ++size) {
    queue_.pop();
    EXPECT_EQ(front().stack, std::string(size, 'x'));
    EXPECT_EQ(front().stack_filled, size == 2048);
  }
}

TEST_F(StackRing, RescueKeepsOnlyTheUsedPartOfAStackAndStopsAtItsAllowance) {
  allowance_.bytes_left = 10'000;
  int written = 0;
  for (; written < 1000 && write("short"); ++written) queue_.rescue();
  EXPECT_GT(written, 90);
  EXPECT_LT(written, 120);
  queue_.refresh();
  for (; queue_.front(); queue_.pop()) --written;
  EXPECT_EQ(written, 0);
  EXPECT_EQ(allowance_.bytes_left, 10'000);
}

}  // namespace
}  // namespace op::test
