#include <sys/resource.h>

#include <csignal>
#include <random>

#include "libop/base/byte_reader.h"
#include "libop/base/checksum.h"
#include "libop/session/format/envelope.h"
#include "tests/unit/libop/session/session_fixture.h"

namespace op::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;
using WriterMode = WriterSettings::Mode;

Profile random_profile(std::mt19937_64& random) {
  ProfileBuilder builder;
  for (int row = 0; row < 60; ++row) {
    const auto image = [&] {
      return builder.image({.path = fmt::format("/a/\xff{}", random() % 3)});
    };
    StackId stack = random() % 4 == 0 ? kTruncatedRoot : kStackRoot;
    for (uint64_t depth = 1 + random() % 5; depth > 0; --depth) {
      const FileOffset offset(random() % 8 == 0 ? random() : random() % 3);
      stack = builder.stack(stack, builder.frame({image(), offset, depth > 1}));
    }
    const auto pid = static_cast<int32_t>(random() % 3) - 1;
    builder.add(Count{0, stack, builder.context({image(), pid, pid, pid, "a\nb"}),
                      kSomeMidnightNs + random() % 3 * kMillisecondNs, kMillisecondNs,
                      random() >> 20, random() >> 8});
  }
  return std::move(builder).finish();
}

using SessionRoundTrip = SessionFixture;

TEST_F(SessionRoundTrip, RandomProfilesComeBackWhole) {
  std::mt19937_64 random(1);
  SessionWriter writer(directory, recording, {});
  ProfileBuilder all;
  for (int flush = 0; flush < 10; ++flush) {
    const Profile batch = random_profile(random);
    all.add(batch);
    flush_attributed(writer, batch);
    const Session session = read();
    ASSERT_THAT(session.warnings, IsEmpty());
    ASSERT_EQ(spell(session.profile), spell(all.profile()));
  }
  EXPECT_EQ(sample_files().size(), 3);
}

TEST_F(SessionRoundTrip, DimensionsOutsideThePlanAreAddedUp) {
  std::mt19937_64 random(2);
  const Profile batch = random_profile(random);
  SessionWriter writer(directory, recording, {});
  Profile expected = batch;
  expected.counts.clear();
  for (int flush = 0; flush < 3; ++flush) {
    flush_attributed(writer, batch);
    expected.counts.insert(expected.counts.end(), batch.counts.begin(), batch.counts.end());
  }
  for (Count& count : expected.counts) count.begin_ns = count.span_ns = 0;
  for (Context& context : expected.contexts) context = {context.application, -1, -1, context.cpu};

  const Profile totals = read_session(current(), {.dimensions = DimensionSet{"cpu"}}).profile;
  EXPECT_EQ(spell(totals), spell(expected));
  EXPECT_EQ(totals.counts.size(), spell(expected).size());
}

TEST_F(SessionRoundTrip, DescriptionAndSavedSymbolsComeBack) {
  recording.machine = {"x86-64/hammer", "AMD64", "model", 2400.5, 8, "x86_64", "6.1", "host"};
  recording.separation = {"tid", "cpu"};
  recording.metrics = {
      {"E", "text", 5, 99, 3, "mask", false, true, Unit::bytes, Combining::level, true, "space"}};
  recording.run = {"operf", "2.0.0", {"-g", "a b"}, "a b", 5, 0, false, UnwindMethod::dwarf, 8192};
  Profile batch = one_count("/jit", 3);
  const SavedSymbol hit = {FileOffset(60), 10, "hit", RuntimeAddress(9), "\x90", {{2, 7, "a.js"}}};
  batch.images[0].identity = {"\1\2", 3, 4, 5, 6};
  batch.images[0].symbols = {hit, {FileOffset(80), 10, "idle"}};
  const Ledger ledger = {5, 3, {{"gone", 2}}, {{"deep", 1}}, {{"odd", 4}}};

  SessionWriter writer(directory, recording, {});
  writer.flush(batch, ledger);
  EXPECT_FALSE(read().info.runs[0].finished);
  writer.finish();

  const Session session = read();
  EXPECT_EQ(session.info.machine, recording.machine);
  EXPECT_EQ(session.info.separation, recording.separation);
  EXPECT_EQ(session.info.metrics, recording.metrics);
  EXPECT_THAT(session.info.runs, ElementsAre(writer.run()));
  EXPECT_EQ(session.info.ledger(), ledger);
  EXPECT_EQ(session.profile.images[0].identity, batch.images[0].identity);
  EXPECT_THAT(session.profile.images[0].symbols, ElementsAre(hit));
}

TEST_F(SessionRoundTrip, AppendKeepsDifferentEventsApart) {
  const auto record = [&](uint64_t samples) {
    SessionWriter writer(directory, recording, {.mode = WriterMode::append});
    flush_attributed(writer, one_count("/app", samples));
  };
  record(1);
  record(2);
  recording.metrics[0].count = 500;
  record(4);
  const Session session = read();
  ASSERT_EQ(session.info.metrics.size(), 2);
  std::vector<uint64_t> per_event(2);
  for (const Count& count : session.profile.counts) per_event[count.metric] += count.samples;
  EXPECT_THAT(per_event, ElementsAre(3, 4));
}

TEST_F(SessionRoundTrip, StagedSessionReplacesOnlyWhenFinished) {
  const auto record = [&](WriterMode mode, uint64_t samples, bool finish) {
    SessionWriter writer(directory, recording, {.mode = mode});
    flush_attributed(writer, one_count("/app", samples));
    if (finish) writer.finish();
  };
  record(WriterMode::replace, 1, true);
  record(WriterMode::staged, 2, false);
  EXPECT_THAT(directory.samples().list(), ElementsAre("current"));
  record(WriterMode::staged, 3, true);
  EXPECT_EQ(total_samples(read().profile), 3);
  EXPECT_EQ(total_samples(read_session(current() / "../previous").profile), 1);
}

TEST_F(SessionRoundTrip, RewriteEditsOneApplication) {
  SessionWriter writer(directory, recording, {});
  for (const char* application : {"/java", "/other", "/java"}) {
    flush_attributed(writer, one_count(application, 1));
  }
  writer.rewrite({.path = "/java"}, [](Profile& chunk) { chunk.frames[0].offset = FileOffset(1); });
  Profile renamed = one_count("/java", 2);
  renamed.frames[0].offset = FileOffset(1);
  Spelled expected = spell(renamed);
  expected.merge(spell(one_count("/other", 1)));
  EXPECT_EQ(spell(read().profile), expected);
  EXPECT_EQ(sample_files().size(), 2);
}

using SessionDamage = SessionFixture;

TEST_F(SessionDamage, EveryCutOrFlippedByteIsNoticed) {
  SessionWriter writer(directory, recording, {});
  flush_attributed(writer, one_count("/sound", 5));
  flush_attributed(writer, one_count("/harmed", 3));
  for (const Path& path : {sample_files()[0], current() / "manifest"}) {
    const std::string whole = read_file(path);
    for (size_t at = 0; at < 2 * whole.size(); ++at) {
      std::string bytes = whole.substr(0, at);
      if (at >= whole.size()) bytes[at - whole.size()] ^= static_cast<char>(1 << at % 8);
      write_file(path, bytes);
      if (path.filename() == "manifest") {
        ASSERT_THAT([&] { read(); }, ThrowsMessage<Error>(HasSubstr("manifest is damaged")));
      } else {
        const Session session = read();
        ASSERT_THAT(session.warnings, ElementsAre(HasSubstr("harmed.2.samples")));
        ASSERT_EQ(spell(session.profile), spell(one_count("/sound", 5)));
      }
    }
  }
}

TEST_F(SessionDamage, BytesPastTheLastFlushAreIgnoredAndOverwritten) {
  {
    SessionWriter writer(directory, recording, {});
    flush_attributed(writer, one_count("/app", 1));
  }
  write_file(sample_files()[0], read_file(sample_files()[0]) + std::string(999, 'x'));
  EXPECT_THAT(read().warnings, IsEmpty());
  SessionWriter writer(directory, recording, {.mode = WriterMode::append});
  flush_attributed(writer, one_count("/app", 2));
  EXPECT_EQ(spell(read().profile), spell(one_count("/app", 3)));
}

TEST_F(SessionDamage, FailedFlushAddsNothing) {
  SessionWriter writer(directory, recording, {});
  flush_attributed(writer, one_count("/app", 1));
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tiny = {20, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tiny);
  EXPECT_THROW(flush_attributed(writer, one_count("/new", 2)), Error);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  flush_attributed(writer, one_count("/app", 4));
  EXPECT_EQ(spell(read().profile), spell(one_count("/app", 5)));
  EXPECT_EQ(read().info.ledger().received, 5);
  EXPECT_EQ(sample_files().size(), 1);
}

TEST_F(SessionDamage, NewerFormatSaysSo) {
  SessionWriter(directory, recording, {}).finish();
  std::string bytes = read_file(current() / "manifest");
  bytes[offsetof(EnvelopeHeader, version)] = kFormatVersion + 1;
  const uint64_t sum = checksum(bytes.substr(offsetof(EnvelopeHeader, version)));
  write_file(current() / "manifest",
             bytes.replace(offsetof(EnvelopeHeader, checksum), sizeof sum, bytes_of(sum)));
  EXPECT_THAT([&] { read(); }, ThrowsMessage<Error>(HasSubstr("use a newer oprofile-ng")));
}

}  // namespace
}  // namespace op::test
