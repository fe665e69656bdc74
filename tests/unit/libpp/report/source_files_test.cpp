#include "libpp/report/annotate/source_files.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "libpp/report/annotate/annotation_options.h"
#include "tests/support/paths.h"

namespace op::test {
namespace {

TEST(DecodeSource, CountsLinesAsACompilerDoes) {
  EXPECT_THAT(decode_source("a\r\n\nb\rc\n"), testing::ElementsAre("a", "", "b", "c"));
  EXPECT_THAT(decode_source("\xef\xbb\xbf"), testing::IsEmpty());
}

TEST(DecodeSource, GivesUtf8ThatCannotDriveATerminal) {
  EXPECT_THAT(decode_source("\t\xe9 \x9b\n\xe2\x82\xac\033[2J"),
              testing::ElementsAre("\t\xc3\xa9 \\x9b", "\xe2\x82\xac\\x1b[2J"));
}

TEST(SourceFilter, MatchesABaseNameOrADirectory) {
  for (const char* glob : {"x.c", "*.c", "lib", "lib/", "src/lib", "/home/src/*", "l?b"}) {
    EXPECT_TRUE(SourceFilter{{glob}}.admits("/home/src/lib/x.c")) << glob;
  }
  for (const char* glob : {"x", "ib", "*.h", "/src"}) {
    EXPECT_FALSE(SourceFilter{{glob}}.admits("/home/src/lib/x.c")) << glob;
  }
  EXPECT_FALSE((SourceFilter{{"*.c"}, {"lib"}}.admits("/home/src/lib/x.c")));
}

TEST(LoadSource, PrefersTheLongestMatchAndOpensNoFifo) {
  const TempDir dir;
  std::filesystem::create_directory(dir / "lib");
  write_file(dir / "x.c", "namesake");
  write_file(dir / "lib/x.c", "wanted");
  const SourceFile guessed = load_source("/gone/lib/x.c", {{dir.path()}}).value();
  EXPECT_EQ(guessed.lines.at(0), "wanted");
  EXPECT_TRUE(guessed.guessed);
  EXPECT_FALSE(load_source("/gone/lib/x.c", {{dir.path()}, {"/gone/"}}).value().guessed);

  ASSERT_EQ(mkfifo((dir / "fifo.c").c_str(), 0600), 0);
  EXPECT_FALSE(load_source(dir / "fifo.c", {}));
}

TEST(ObjdumpParameters, GivesBackWhatItDoesNotTake) {
  AnnotationOptions options;
  EXPECT_THAT(
      apply_objdump_parameters("-Mintel,addr64,-l -r --disassembler-options=suffix", options),
      testing::ElementsAre("-r"));
  EXPECT_EQ(options.disassembly.target_options, "intel,addr64,suffix");
  EXPECT_TRUE(options.line_numbers);
}

TEST(SourceFiles, TextThatWasWrittenAfterTheRecordingIsWithheld) {
  const TempDir dir;
  write_file(dir / "A.java", "edited\n");
  const auto load = [&](uint64_t built_ns, uint64_t recorded_ns, const SourceSearch& search = {}) {
    const SourceOrigin origin{.built_ns = built_ns, .recorded_ns = recorded_ns};
    return load_source(dir / "A.java", search, {&origin, 1}).value();
  };
  EXPECT_EQ(load(1, 2).state, SourceState::changed);
  EXPECT_TRUE(load(1, 2).lines.empty());
  EXPECT_EQ(load(1, 2, {{dir.path()}}).state, SourceState::newer);
  EXPECT_EQ(load(1, UINT64_MAX).state, SourceState::newer);
  EXPECT_EQ(load(UINT64_MAX, 2).state, SourceState::as_compiled);
}

}  // namespace
}  // namespace op::test
