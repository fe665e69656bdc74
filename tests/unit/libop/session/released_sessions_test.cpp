// Every released format version must go on opening. Never record these sessions again: for a new
// version, add a folder to tests/sessions.

#include "libop/base/text.h"
#include "libop/session/format/envelope.h"
#include "tests/unit/libop/session/session_fixture.h"

namespace op::test {
namespace {

std::string contents_of_session(const Session& session) {
  std::string text;
  for (const Metric& event : session.info.metrics) {
    text += fmt::format("event {}:{} {}\n", event.name, event.count, unit_name(event.unit));
  }
  for (const RunInfo& run : session.info.runs) {
    text += fmt::format("run {}..{} {}\n{}", run.start_ns, run.end_ns, run.target,
                        format_ledger(run.ledger));
  }
  std::map<std::string, const Image*> images;
  for (const Image& image : session.profile.images) images[image.path] = &image;
  for (const auto& [path, image] : images) {
    text += fmt::format("image {} {}\n", path, to_hex(image->identity.build_id));
    for (const SavedSymbol& symbol : image->symbols) {
      text += fmt::format("  {}+{} {}\n", symbol.offset.value, symbol.size, symbol.name);
    }
  }
  for (const auto& [key, amounts] : spell(session.profile)) {
    text += fmt::format("count {} {}: {}\n", amounts.first, amounts.second, key);
  }
  return text;
}

TEST(ReleasedSessions, EveryVersionOpensWhole) {
  for (uint32_t version = 1; version <= kFormatVersion; ++version) {
    const Path folder = source_path(fmt::format("tests/sessions/v{}", version));
    const Session session = read_session(folder / "samples/current");
    EXPECT_EQ(session.info.format_version, version);
    EXPECT_THAT(session.warnings, testing::IsEmpty());
    EXPECT_EQ(total_samples(session.profile), session.info.ledger().attributed);
    EXPECT_EQ(contents_of_session(session), read_file(folder / "contents.txt"));
  }
}

TEST_F(SessionFixture, AVersion1SessionSurvivesBeingCompacted) {
  std::filesystem::copy(source_path("tests/sessions/v1/samples/current"), current());
  const Profile old = read().profile;
  recording.metrics = read().info.metrics;
  SessionWriter writer(directory, recording, {.mode = WriterSettings::Mode::append});
  constexpr uint64_t kFlushes = 30;
  for (uint64_t flush = 0; flush < kFlushes; ++flush) flush_attributed(writer, old);
  const Session session = read_session(current(), {.dimensions = DimensionSet()});
  EXPECT_THAT(session.warnings, testing::IsEmpty());
  EXPECT_EQ(total_samples(session.profile), (kFlushes + 1) * total_samples(old));
}

TEST_F(SessionFixture, AReleasedSessionCanBeAddedTo) {
  std::filesystem::copy(source_path("tests/sessions/v1/samples/current"), current());
  const uint64_t before = total_samples(read().profile);
  SessionWriter writer(directory, recording, {.mode = WriterSettings::Mode::append});
  flush_attributed(writer, one_count("/bin/later", 7));
  EXPECT_EQ(total_samples(read().profile), before + 7);
}

}  // namespace
}  // namespace op::test
