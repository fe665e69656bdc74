#include "libpp/select/selection.h"

#include <gmock/gmock.h>

#include "libop/base/clock.h"
#include "libop/session/profile_builder.h"
#include "libop/session/writing/session_writer.h"
#include "libpp/select/classes.h"
#include "libpp/select/sessions/rates.h"
#include "tests/support/paths.h"

namespace op::test {
namespace {

// Sessions of a heap's size, read once a second, in red and in blue blocks.
struct Readings : testing::Test {
  struct Reading {
    uint64_t red_bytes;
    uint64_t blue_bytes;
  };

  void record_run(Combining combining, const std::vector<Reading>& readings,
                  uint64_t interval = 1) {
    const SessionDirectory directory(temp.path(), SessionDirectory::Policy::personal);
    SessionWriter writer(
        directory,
        {.metrics =
             {{.name = "HEAP", .count = interval, .unit = Unit::bytes, .combining = combining}},
         .declared = {{"colour", "colour"}}},
        {.mode = WriterSettings::Mode::append});
    for (const Reading& reading : readings) {
      ProfileBuilder batch;
      const ImageId image = batch.image({.path = "/app"});
      const StackId stack = batch.stack(kStackRoot, batch.frame({image}));
      now_ns += kSecondNs;
      for (const auto& [colour, bytes] :
           {std::pair("red", reading.red_bytes), {"blue", reading.blue_bytes}}) {
        const ContextId context =
            batch.context({.application = image, .labels = {{"colour", colour}}});
        batch.add(Count{0, stack, context, now_ns, kMillisecondNs, 1, bytes});
      }
      writer.flush(batch.profile(), {.received = 2, .attributed = 2});
    }
  }

  // By column.
  std::map<std::string, uint64_t> bytes(const Arguments& words, const Arguments& separate = {}) {
    const Selection selection =
        select_samples(parse_specification(words),
                       {.session_dir = temp.path(), .separate = separate}, [](std::string_view) {});
    std::map<std::string, uint64_t> columns;
    for (const Count& count : selection.profile.counts) {
      columns[class_label(selection, selection.classes[selection.class_of(count)],
                          column_dimension(selection))] += count.weight;
    }
    return columns;
  }

  using Columns = std::map<std::string, uint64_t>;
  TempDir temp;
  uint64_t now_ns = 20'000 * 86400 * kSecondNs;
};

TEST_F(Readings, ADeclaredDimensionSelectsAndSeparates) {
  record_run(Combining::sum, {{1, 20}, {300, 4000}});
  EXPECT_EQ(bytes({}), (Columns{{"HEAP:1", 4321}}));
  EXPECT_EQ(bytes({"colour:r*"}), (Columns{{"HEAP:1", 301}}));
  EXPECT_EQ(bytes({}, {"Colour"}), (Columns{{"colour:blue", 4020}, {"colour:red", 301}}));
  EXPECT_THAT([&] { bytes({"colour:green"}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("the session holds blue, red")));
  EXPECT_THAT([&] { bytes({}, {"flavour"}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("cpu, run, colour")));
}

TEST_F(Readings, ALevelIsItsHighestReadingAndNeverASum) {
  record_run(Combining::level, {{10, 10}, {5, 40}, {30, 1}});
  record_run(Combining::level, {{20, 20}});
  EXPECT_EQ(bytes({}), (Columns{{"HEAP:1", 45}}));
  EXPECT_EQ(bytes({}, {"colour"}), (Columns{{"colour:blue", 40}, {"colour:red", 5}}));
  EXPECT_EQ(bytes({}, {"run"}), (Columns{{"run:1", 45}, {"run:2", 40}}));
  EXPECT_EQ(bytes({"run:2"}), (Columns{{"HEAP:1", 40}}));
}

TEST(PartOfASession, AnImageFromAnotherTimeIsNotCalledUnknown) {
  const TempDir temp;
  const SessionDirectory directory(temp.path(), SessionDirectory::Policy::personal);
  SessionWriter writer(directory, {.metrics = {{.name = "CPU_CLOCK", .count = 1}}}, {});
  uint64_t now_ns = writer.run().start_ns;
  for (const char* path : {"/early", "/late"}) {
    ProfileBuilder batch;
    const ImageId image = batch.image({.path = path});
    batch.add(Count{0, batch.stack(kStackRoot, batch.frame({image})), batch.context({image}),
                    now_ns, kMillisecondNs, 1, 1});
    writer.flush(batch.profile(), {.received = 1, .attributed = 1});
    now_ns += 10 * kSecondNs;
  }
  const Selection selection = select_samples(parse_specification({"time:..5s", "early", "late"}),
                                             {.session_dir = temp.path()},
                                             [](std::string_view line) { ADD_FAILURE() << line; });
  EXPECT_EQ(total_samples(selection.profile), 1);
}

TEST_F(Readings, RunsAtDifferentRatesKeepEveryReadingIfAsked) {
  record_run(Combining::level, {{1, 2}, {30, 40}}, /*interval=*/1);
  record_run(Combining::level, {{500, 600}, {7, 8}}, /*interval=*/64);
  for (const bool every_reading : {false, true}) {
    Selection selection = select_samples(
        parse_specification({}), {.session_dir = temp.path(), .every_reading = every_reading},
        [](std::string_view) {});
    merge_rates(selection, every_reading);
    uint64_t sum = 0;
    for (const Count& count : selection.profile.counts) sum += count.weight;
    EXPECT_EQ(selection.classes.size(), 1U);
    EXPECT_EQ(sum, every_reading ? 1188U : 1100U);
  }
}

}  // namespace
}  // namespace op::test
