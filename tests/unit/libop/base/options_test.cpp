#include "libop/base/program/options.h"

#include <gmock/gmock.h>

#include "libop/base/error.h"

namespace op::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

struct OptionsTest : testing::Test {
  Arguments parse(const Arguments& words, bool stop_at_operand = false) {
    Options options({"tool", "[FILE]", "Does things.", "tool -sa", stop_at_operand});
    options.flag({"source", 's'}, "", source);
    options.flag({"assembly", 'a'}, "", assembly);
    options.list({"include-symbols", 'i'}, "LIST", "", included);
    options.value({"sort"}, "KEY", "", [](const std::string& key) { fail("no key {}", key); });
    options.begin_additions();
    options.flag({"inclusive"}, "", inclusive);
    options.optional_value({"tree"}, "KIND", "", [&](const std::string& kind) { tree = kind; });
    options.optional_value(
        {"level", 'L'}, "N", "", [&](const std::string& text) { level = text; },
        [](std::string_view word) { return word == "1"; });
    return options.parse(words).value();
  }

  bool source = false;
  bool assembly = false;
  bool inclusive = false;
  std::vector<std::string> included;
  std::optional<std::string> tree;
  std::optional<std::string> level;
};

TEST_F(OptionsTest, ShortFlagsBundleAndMixWithOperands) {
  EXPECT_THAT(parse({"one", "-sa", "-", "-ix,y,", "-i", "z"}), ElementsAre("one", "-"));
  EXPECT_TRUE(source && assembly);
  EXPECT_THAT(included, ElementsAre("x", "y", "z"));
}

TEST_F(OptionsTest, NewOptionsLeaveOldAbbreviationsAlone) {
  EXPECT_THAT(parse({"--incl=main", "--inclus"}), IsEmpty());
  EXPECT_THAT(included, ElementsAre("main"));
  EXPECT_TRUE(inclusive);
}

TEST_F(OptionsTest, OptionalValueNeverTakesTheNextWord) {
  EXPECT_THAT(parse({"--tree", "a.out"}), ElementsAre("a.out"));
  EXPECT_EQ(tree, "");
  parse({"--tr=callers"});
  EXPECT_EQ(tree, "callers");
}

TEST_F(OptionsTest, OptionalValueTakesAWordThatItsTestAccepts) {
  for (const char* spelling : {"-L", "--lev", "--level"}) {
    EXPECT_THAT(parse({spelling, "a.out"}), ElementsAre("a.out"));
    EXPECT_EQ(level, "");
    EXPECT_THAT(parse({spelling, "1", "a.out"}), ElementsAre("a.out"));
    EXPECT_EQ(level, "1");
  }
}

TEST_F(OptionsTest, CommandKeepsItsOwnOptions) {
  EXPECT_THAT(parse({"-s", "ls", "--tree", "", "--", "-a"}, true),
              ElementsAre("ls", "--tree", "", "--", "-a"));
  EXPECT_THAT(parse({"--", "ls", "-a"}, true), ElementsAre("ls", "-a"));
  EXPECT_FALSE(assembly);
}

TEST_F(OptionsTest, MistakesAreExplained) {
  const auto refusal = [](const char* text) { return ThrowsMessage<Error>(HasSubstr(text)); };
  EXPECT_THAT([&] { parse({"--so"}); }, refusal("--source or --sort"));
  EXPECT_THAT([&] { parse({"--asembly"}); }, refusal("did you mean --assembly?"));
  EXPECT_THAT([&] { parse({"--sort=x"}); }, refusal("--sort: no key x"));
  EXPECT_THAT([&] { parse({"-i"}); }, refusal("missing argument"));
}

}  // namespace
}  // namespace op::test
