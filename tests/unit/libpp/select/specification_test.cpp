#include "libpp/select/specification.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <ctime>

#include "libop/base/clock.h"
#include "libop/base/error.h"
#include "libpp/select/classes.h"
#include "libpp/select/image_patterns.h"
#include "libpp/select/task_names.h"

namespace op::test {
namespace {

using testing::ElementsAre;

TEST(Specification, ReadsTagsListsAndBareWords) {
  const Specification read = parse_specification(
      {"a.out", "image:a\\,b,c", "image:d", "cpu:1,4-5", "unit-mask:0x10", "kworker/0:1", "event"});
  EXPECT_THAT(read.any_images, ElementsAre("a.out", "kworker/0:1", "event"));
  EXPECT_THAT(read.applications, ElementsAre("a,b", "c", "d"));
  EXPECT_THAT(read.values.at("cpu"),
              testing::ElementsAreArray(std::vector<DimensionValue>{1, 4, 5}));
  EXPECT_THAT(read.unit_masks, ElementsAre(16));
}

TEST(Specification, NamesTheBadWord) {
  for (const std::string word : {"cpu:x", "cpu:-1", "tid:", "count:99999999999999999999", "time:5",
                                 "time:5x..", "time:2m..1m", "time:-1m..-2m", "time:25:00..",
                                 "time:2024-02-31..", "time:99999999999w.."}) {
    EXPECT_THAT([&] { parse_specification({word}); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(word)));
  }
}

TEST(Specification, BothHalvesOfAComparisonGetTheCommonWords) {
  const Comparison read = parse_comparison({"a", "{", "b", "}", "{", "}", "c"});
  ASSERT_TRUE(read.baseline);
  EXPECT_THAT(read.baseline->any_images, ElementsAre("a", "c", "b"));
  EXPECT_THAT(read.profile.any_images, ElementsAre("a", "c"));
  for (const Arguments& words : std::vector<Arguments>{
           {"{", "}"}, {"{", "{", "}", "}"}, {"}"}, {"{a", "b}"}, {"{a}", "{b}"}}) {
    EXPECT_THROW(parse_comparison(words), Error) << words[0];
  }
}

TEST(ImagePatterns, KernelNamesAreNotGlobsOrPaths) {
  const std::vector<Image> images = {{.kind = ImageKind::vdso, .path = "[vdso]"},
                                     {.path = "/bin/v"},
                                     {.kind = ImageKind::module, .path = "/snd_pcm"},
                                     {.kind = ImageKind::task, .path = "kworker/0:1"}};
  EXPECT_THAT(match_images(images, {"[vdso]"}), ElementsAre(true, false, false, false));
  EXPECT_THAT(match_images(images, {"/lib/snd-pcm.ko.xz", "kworker*"}),
              ElementsAre(false, false, true, true));
  EXPECT_EQ(image_name(images[3], false), "kworker/0:1");
}

TEST(Classes, SingleThreadedProcessesAreOneDimension) {
  const auto split_by = [](const Context& first, const Context& second) {
    const Selection selection{.dimensions = built_in_dimensions(),
                              .classes = {{0, first}, {0, second}}};
    std::vector<std::string> tags;
    for (const Dimension* each : split_dimensions(selection)) tags.push_back(each->tag);
    return tags;
  };
  EXPECT_THAT(split_by({0, 5, 5}, {0, 6, 6}), ElementsAre("tid"));
  EXPECT_THAT(split_by({0, 5, 5}, {0, 6, 7}), ElementsAre("tgid", "tid"));
  EXPECT_THAT(split_by({0, 5}, {0, 6}), ElementsAre("tgid"));
}

// Central European time, where the clocks went forward early on 31 March 2024.
class ClockTimes : public testing::Test {
 protected:
  void SetUp() override {
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
  }
  void TearDown() override { unsetenv("TZ"); }

  static std::string place(std::string_view range, std::string_view session) {
    const Interval placed =
        place_in_session(parse_time_range(range), place_in_session(parse_time_range(session), {}));
    return format_local_time(placed.begin_ns) + " for " +
           std::to_string((placed.end_ns - placed.begin_ns) / kSecondNs / 60);
  }
};

TEST_F(ClockTimes, TheLastSuchStretchIsMeant) {
  const std::string session = "2024-03-28T12:00..2024-03-31T12:00";
  EXPECT_EQ(place("03:10..03:15", session), "2024-03-31 03:10:00 for 5");
  EXPECT_EQ(place("13:00..13:01", session), "2024-03-30 13:00:00 for 1");
  EXPECT_EQ(place("23:00..04:00", session), "2024-03-30 23:00:00 for 240");
}

TEST_F(ClockTimes, OffsetsCountFromEitherEnd) {
  EXPECT_EQ(place("1h30m..-15m", "2024-05-01T10:00..2024-05-01T12:00"),
            "2024-05-01 11:30:00 for 15");
}

TEST(CommandPatterns, AreTakenLiterallyTooWithOrWithoutTheDirectory) {
  const Arguments command = {"/opt/job[1]", "-v"};
  for (const char* pattern : {"/opt/job[1]", "job[1]", "job[1] -v", "job*"}) {
    EXPECT_TRUE(names_command({pattern}, command)) << pattern;
  }
  EXPECT_FALSE(names_command({"job[2]"}, command));
}

}  // namespace
}  // namespace op::test
