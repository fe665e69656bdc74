#include <gmock/gmock.h>

#include <map>

#include "libop/base/clock.h"
#include "libop/session/reading/session_reader.h"
#include "libop/session/writing/session_writer.h"
#include "tests/support/paths.h"

namespace op::fuzz {
namespace {

using SamplesByOffset = std::map<uint64_t, uint64_t>;

// A sample file of three flushes, each with its own place and count.
class DamagedFlushes : public testing::Test {
 protected:
  DamagedFlushes() {
    const SessionDirectory directory(temp_ / "data", SessionDirectory::Policy::personal);
    SessionWriter writer(directory, {.metrics = {{.name = "E"}}}, {});
    for (const auto& [offset, samples] : truth_) {
      writer.flush({.images = {{.path = "/app"}},
                    .frames = {{0, FileOffset(offset)}},
                    .stacks = {{}},
                    .contexts = {{}},
                    .counts = {{.begin_ns = offset * kSecondNs, .samples = samples}}},
                   {.received = samples, .attributed = samples});
    }
    whole_ = read_file(file_);
  }

  // Gives how many flushes are left.
  size_t read_damaged(const std::string& bytes) const {
    write_file(file_, bytes);
    const Session session = read_session(file_.parent_path());
    const Profile& profile = session.profile;
    SamplesByOffset found;
    for (const Count& count : profile.counts) {
      found[profile.frames[profile.stacks[count.stack].frame].offset.value] += count.samples;
    }
    EXPECT_THAT(found, testing::IsSubsetOf(truth_));
    EXPECT_EQ(session.warnings.empty(), found == truth_);
    return found.size();
  }

  const test::TempDir temp_;
  const SamplesByOffset truth_ = {{16, 3}, {32, 50}, {48, 700}};
  const Path file_ = temp_ / "data/samples/current/app.1.samples";
  std::string whole_;
};

TEST_F(DamagedFlushes, AFlippedBitCostsOneFlushAndGivesAWarning) {
  for (size_t at = 0; at < whole_.size(); ++at) {
    std::string bytes = whole_;
    bytes[at] = static_cast<char>(bytes[at] ^ 1 << at % 8);
    ASSERT_EQ(read_damaged(bytes), 2U) << "byte " << at;
  }
}

TEST_F(DamagedFlushes, ACutKeepsTheFlushesBeforeItAndGivesAWarning) {
  std::vector<size_t> left;
  for (size_t size = 0; size <= whole_.size(); ++size) {
    const size_t flushes = read_damaged(whole_.substr(0, size));
    if (left.empty() || left.back() != flushes) left.push_back(flushes);
  }
  EXPECT_THAT(left, testing::ElementsAre(0, 1, 2, 3));
}

}  // namespace
}  // namespace op::fuzz
