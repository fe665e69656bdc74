#include <gmock/gmock.h>

#include <clocale>
#include <deque>
#include <numeric>
#include <random>

#include "libop/session/metrics/exact_counts.h"
#include "libop/session/profile_builder.h"
#include "libop/session/reading/session_reader.h"
#include "libop/session/writing/session_writer.h"
#include "libpp/live/live_browser.h"
#include "libpp/live/live_save.h"
#include "libpp/live/live_text.h"
#include "tests/support/paths.h"

namespace op::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

constexpr uint64_t kLiveStartS = 1'700'000'000;

struct LiveSamples {
  std::string stack;  // a letter for each function, outermost first
  uint64_t samples = 1;
  int32_t pid = 10;
  std::string program = "/bin/demo";
  MetricId metric = 0;
};

class Live : public testing::Test {
 protected:
  Live() { begin(); }

  void begin(bool restated = false) {
    writer_.reset();
    writer_.emplace(
        session_,
        RecordingInfo{
            .metrics = {{.name = "TICKS", .count = 1, .restated = restated},
                        {.name = "HEIGHT", .unit = Unit::bytes, .combining = Combining::level}},
            .run = {.target = "demo",
                    .start_ns = kLiveStartS * kSecondNs,
                    .unwind = UnwindMethod::dwarf}},
        WriterSettings());
  }

  // The samples of the next second.
  void flush(const std::vector<LiveSamples>& rows) {
    ProfileBuilder builder;
    for (const LiveSamples& row : rows) {
      Image image{.kind = ImageKind::jit, .path = row.program};
      StackId stack = kStackRoot;
      for (const char letter : row.stack) {
        const FileOffset start(uint64_t{0x100} * static_cast<uint8_t>(letter));
        image.symbols = {{.offset = start, .size = 16, .name = {letter}}};
        stack = builder.stack(stack, builder.frame({builder.image(image), start}));
      }
      builder.add(Count{row.metric, stack,
                        builder.context({builder.image(image), row.pid, row.pid}),
                        second_ * kSecondNs, kSecondNs, row.samples, row.samples});
    }
    ++second_;
    writer_->flush(builder.profile(), {});
  }

  static std::map<std::string, uint64_t> table(
      LiveProfile& profile, const LiveQuery& query = {},
      Amount LiveTable::Row::*column = &LiveTable::Row::self) {
    profile.update();
    std::map<std::string, uint64_t> rows;
    LiveTables tables(profile);
    LiveTable built = tables.build(query);
    tables.name_rows(query, built.rows);
    for (const LiveTable::Row& row : built.rows) {
      if ((row.*column).samples != 0) rows[row.name] += (row.*column).samples;
    }
    return rows;
  }

  TempDir directory_;
  SessionDirectory session_{directory_.path(), SessionDirectory::Policy::personal};
  std::optional<SessionWriter> writer_;
  uint64_t second_ = kLiveStartS;
  LiveSettings settings_{.session = directory_ / "samples/current", .window_s = 3};
  LiveProfile live_{settings_};
};

TEST_F(Live, CountsEachSampleOnceThroughCompactionAndLongPauses) {
  std::mt19937 random(1);
  LiveProfile whole(settings_);
  whole.show_everything(true);
  std::map<std::string, uint64_t> all;
  std::deque<uint64_t> recent;
  for (int step = 0; step < 90; ++step) {
    const uint64_t samples = 1 + random() % 9;
    std::vector<LiveSamples> rows = {{"ma", samples}};
    if (random() % 2 == 0) rows.push_back({"mb", 2, 20, "/bin/other"});
    for (const LiveSamples& row : rows) all[row.stack.substr(1)] += row.samples;
    recent.push_back(samples);
    if (recent.size() > 3) recent.pop_front();
    flush(rows);
    if (step == 30)
      writer_->rewrite({.kind = ImageKind::jit, .path = "/bin/demo"}, [](Profile&) {});
    if ((step > 40 && step < 70) || random() % 3 == 0) continue;
    ASSERT_EQ(table(whole), all) << step;
    ASSERT_EQ(table(live_)["a"], std::accumulate(recent.begin(), recent.end(), uint64_t{0}))
        << step;
  }
  live_.show_everything(true);
  EXPECT_EQ(table(live_), all);

  begin();
  flush({{"c", 7}});
  EXPECT_THAT(table(live_), ElementsAre(Pair("c", 7)));
}

TEST_F(Live, RecursionCountsOncePerSample) {
  flush({{"mfff", 50}, {"meoeo", 30}, {"mfl", 20}});
  EXPECT_THAT(
      table(live_, {}, &LiveTable::Row::total),
      ElementsAre(Pair("e", 30), Pair("f", 70), Pair("l", 20), Pair("m", 100), Pair("o", 30)));
  const auto of = [&](LiveView view, const std::string& name) {
    uint32_t routine = 0;
    while (live_.names().label(routine) != name) ++routine;
    return table(live_, {.view = view, .routine = routine});
  };
  EXPECT_THAT(of(LiveView::callers, "f"), ElementsAre(Pair("f", 50), Pair("m", 70)));
  EXPECT_THAT(of(LiveView::callees, "e"), ElementsAre(Pair("o", 30)));
}

TEST_F(Live, FreezesResetsAndSavesWhatIsShown) {
  for (uint64_t samples = 1; samples <= 5; ++samples) flush({{"a", samples}});
  live_.update();
  live_.freeze(true);
  flush({{"a", 100}});
  EXPECT_THAT(table(live_), ElementsAre(Pair("a", 3 + 4 + 5)));
  const Session saved =
      read_session(save_shown_samples(live_, directory_.path(), 0) / "samples/current");
  EXPECT_EQ(total_samples(saved.profile), 12U);
  EXPECT_TRUE(saved.info.ledger().balances());
  live_.show_everything(true);
  EXPECT_THAT(table(live_), ElementsAre(Pair("a", 15)));
  live_.freeze(false);
  EXPECT_THAT(table(live_), ElementsAre(Pair("a", 115)));
  live_.reset(second_ * kSecondNs);
  EXPECT_THROW(save_shown_samples(live_, directory_.path(), 0), Error);
  flush({{"b", 9}});
  EXPECT_THAT(table(live_), ElementsAre(Pair("b", 9)));
}

TEST_F(Live, ALevelShowsItsLatestReading) {
  flush({{.stack = "a", .samples = 90, .metric = 1}});
  live_.update();
  flush({{.stack = "a", .samples = 5, .metric = 1}, {.stack = "b", .samples = 6, .metric = 1}});
  EXPECT_THAT(table(live_, {.metric = 1}), ElementsAre(Pair("a", 5), Pair("b", 6)));
}

TEST_F(Live, ARestatedMetricIsNotAddedUp) {
  begin(/*restated=*/true);
  live_.show_everything(true);
  for (const uint64_t samples : {8, 3}) {
    flush({{"a", samples}});
    EXPECT_THAT(table(live_), ElementsAre(Pair("a", samples)));
  }
}

TEST_F(Live, AProbeThatNeverFiredIsNoCall) {
  writer_.reset();
  writer_.emplace(
      session_,
      RecordingInfo{.metrics = {calls_metric()}, .run = {.start_ns = kLiveStartS * kSecondNs}},
      WriterSettings());
  ProfileBuilder builder;
  const ImageId image = builder.image({.path = "/gone/demo"});
  for (const uint64_t calls : {0, 5}) {
    const StackId stack = builder.stack(kStackRoot, builder.frame({image, FileOffset(calls)}));
    builder.add(
        Count{0, stack, builder.context({image}), second_ * kSecondNs, kSecondNs, 1, calls});
  }
  writer_->flush(builder.profile(), {});
  live_.update();
  EXPECT_EQ(LiveTables(live_).whole_of({}).weight, 5U);
}

TEST_F(Live, ManyProcessesAreFoldedAndStillAddUp) {
  settings_.most_entries = 100;
  LiveProfile whole(settings_);
  whole.show_everything(true);
  for (int32_t step = 0; step < 10; ++step) {
    std::vector<LiveSamples> rows = {{"mb", 1000}};
    for (int32_t i = 0; i < 50; ++i) rows.push_back({"ma", 1, 100 + 50 * step + i});
    flush(rows);
    whole.update();
  }
  size_t entries = 0;
  whole.for_each(0, [&](const auto&, Amount) { ++entries; });
  EXPECT_LE(entries, 100U);
  EXPECT_THAT(table(whole), ElementsAre(Pair("a", 500), Pair("b", 10'000)));
  const LiveTable processes = LiveTables(whole).build({.view = LiveView::processes});
  EXPECT_EQ(processes.rows[0].detail, "10");
  EXPECT_EQ(processes.rows[0].self.samples, 10'000U);
  EXPECT_EQ(processes.rows[1].name, "demo (other processes)");
}

TEST_F(Live, AnyKeysAtAnySizeFillTheScreenExactly) {
  flush({{"mfff", 50}, {"m\x1b\x07\x9b", 30, 11, "/bin/\x1b[2J"}, {.stack = "a", .metric = 1}});
  live_.update();
  LiveBrowser browser(live_, {}, directory_.path());
  std::mt19937 random(1);
  for (int step = 0; step < 4000; ++step) {
    constexpr std::string_view kLetters = "jk?/famo \xc3\x01";
    const auto kind = static_cast<LiveKey::Kind>(random() % 2 == 0 ? 0 : random() % 14);
    ASSERT_TRUE(browser.press({kind, kLetters[random() % kLetters.size()]}));
    const size_t width = random() % 100;
    const size_t height = random() % 12;
    const std::vector<LiveLine> lines = browser.draw(width, height);
    ASSERT_EQ(lines.size(), height);
    for (const LiveLine& line : lines) {
      ASSERT_EQ(line.text.size(), width) << line.text;
      ASSERT_TRUE(std::ranges::all_of(line.text, [](char c) { return c >= ' ' && c <= '~'; }));
    }
  }
}

TEST(LiveNaming, AFunctionKeepsItsNumberWhenItsBinaryIsClosed) {
  const Profile chunk{.images = {{.path = "/gone/a"}, {.path = "/gone/b"}},
                      .frames = {{0, FileOffset(16)}, {1, FileOffset(16)}}};
  LiveNames names({}, Demangling::brief);
  const auto routine_of = [&](FrameId frame) {
    return LiveNames::Chunk(names, chunk).place(frame).routine;
  };
  const uint32_t first = routine_of(0);
  const uint32_t binary = names.routine(first).binary;
  EXPECT_FALSE(names.problems(binary).empty());
  for (const uint64_t second : {1, 40, 41}) names.close_idle_binaries(second * kSecondNs);
  EXPECT_TRUE(names.problems(binary).empty());
  EXPECT_NE(routine_of(1), first);
  EXPECT_EQ(routine_of(0), first);
}

TEST(LiveText, FitsWideCharactersAndHidesThoseThatReorder) {
  EXPECT_EQ(fit_to_columns("日本語", 4), "??? ");
  ASSERT_NE(std::setlocale(LC_CTYPE, "C.UTF-8"), nullptr);
  EXPECT_EQ(fit_to_columns("日本語", 4), "日~ ");
  EXPECT_EQ(fit_to_columns("日本語", 5, true), "~本語");
  EXPECT_EQ(fit_to_columns("a\u202eb\u202c", 4), "a?b?");
  std::setlocale(LC_CTYPE, "C");
}

}  // namespace
}  // namespace op::test
