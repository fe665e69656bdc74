#include "tests/e2e/opreport/made_session.h"

namespace op::test {
namespace {

// a/oprofile_data has `older` as previous and `in_a` as current; b/oprofile_data has `in_b`.
class Places : public MadeSession {
 protected:
  Places() {
    record({{{"older"}, 30}});
    record({{{"in_a"}, 30}});
    move_to("a");
    record({{{"in_b"}, 30, "/bin/other"}});
    move_to("b");
  }

  void move_to(const std::string& place) const {
    const Path data = directory_.path() / place / "oprofile_data";
    std::filesystem::create_directories(data);
    std::filesystem::rename(directory_ / "samples", data / "samples");
  }

  Result list(Words words) const {
    words.insert(words.begin(), {tool("opreport"), "-ln"});
    return run(words, {.directory = directory_.path()});
  }

  void expect_a_against_b(const Words& words) const {
    const Result result = list(words);
    EXPECT_THAT(result.out, testing::ContainsRegex("--- +in_a\n")) << result;
    EXPECT_THAT(result.out, testing::ContainsRegex("\\+\\+\\+ +in_b\n")) << result;
  }
};

TEST_F(Places, ASessionIsFoundByAnyOfItsDirectories) {
  for (const std::string& start : Words{"", "./", directory_ / ""}) {
    for (const char* path :
         {"a", "a/", "a/oprofile_data", "a/oprofile_data/samples/",
          "a/oprofile_data/samples/current", "a/oprofile_data/samples/current/"}) {
      const Result result = list({"session:" + start + path});
      EXPECT_EQ(result.out, "30       100.000  in_a\n") << start << path;
      EXPECT_EQ(result.err, "");
    }
  }
  EXPECT_THAT(list({"session:a/oprofile_data/samples/previous"}).out, testing::HasSubstr("older"));
  EXPECT_THAT(list({"session:a,b,./a"}).out,
              testing::MatchesRegex("(30 +50.0000 [^\n]* in_[ab]\n){2}"));
  expect_a_against_b({"{", "session:a", "}", "{", "session:b", "}"});
  EXPECT_THAT(list({"session:./c"}).err, testing::HasSubstr("./c is not a session"));
}

TEST_F(Places, ASessionsNameComesBeforeADirectory) {
  std::filesystem::rename(directory_ / "b", directory_ / "previous");
  EXPECT_EQ(list({"--session-dir=a/oprofile_data", "session:previous"}).out,
            "30       100.000  older\n");
}

TEST_F(Places, EachSideMayHaveItsOwnSessionDirectory) {
  const std::string a = "a/oprofile_data";
  const std::string b = "b/oprofile_data";
  expect_a_against_b({"{", "--session-dir=" + a, "}", "{", "--session-dir=" + b, "}"});
  expect_a_against_b({"{", "--session-dir", a, "}", "{", "--sess", b, "}"});
  expect_a_against_b({"--session-dir=" + b, "{", "--session-dir=" + a, "}", "{", "}"});
  expect_a_against_b({"session-dir:" + a, "{", "}", "{", "session-dir:" + b, "}"});
  EXPECT_THAT(list({"{", "--session-dir", "}", "{", "}"}).err,
              testing::HasSubstr("needs the name"));
  EXPECT_THAT(list({"{", "session:a", "--root=/", "}", "{", "session:b", "}"}).err,
              testing::HasSubstr("--root=/ applies to both sides"));
}

TEST_F(Places, AProfileComesFromOneArchive) {
  for (const std::string name : {"a", "b"}) {
    run_ok({tool("oparchive"), "session:" + name, "-o", name + ".kept"},
           {.directory = directory_.path()});
  }
  const Result both = list({"archive:a.kept", "archive:b.kept"});
  EXPECT_EQ(both.status, 1);
  EXPECT_THAT(both.err, testing::HasSubstr("a.kept is named already"));
  EXPECT_EQ(list({"archive:a.kept", "archive:./a.kept/"}).status, 0);
  expect_a_against_b({"archive:a.kept", "{", "}", "{", "archive:b.kept", "}"});
}

}  // namespace
}  // namespace op::test
