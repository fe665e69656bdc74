#include "tests/e2e/misread/misread.h"
#include "tests/support/go_programs.h"

namespace op::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Languages : public Misread {};

TEST_F(Languages, OCamlNamesAreDecodedAndBothFormsSelect) {
  build("ocaml_names.c");
  record({"./prog"});
  EXPECT_TRUE(function_matches(R"(^Prog\.spin$)"));
  EXPECT_TRUE(function_matches("^camlProg__spin_123$", 90, {"--demangle=none"}));
  for (const char* name : {"Prog.spin", "camlProg__spin_123", "Prog.*"}) {
    EXPECT_THAT(report({"-l", "-i", name}).out, HasSubstr("Prog.spin"));
    EXPECT_THAT(report({"-l", "-e", name}).out, Not(HasSubstr("Prog.spin")));
  }
}

class StrippedGo : public Misread {
 protected:
  void SetUp() override {
    SKIP_UNLESS_SAMPLING();
    SKIP_UNLESS_INSTALLED("go");
  }
  void build_stripped(const std::string& source) const {
    build_go(source, dir_ / "prog", {"-ldflags=-s -w"});
  }

  const std::string under_work_ = R"(^prog;runtime\.goexit;runtime\.main;main\.main;main\.work;)";
};

TEST_F(StrippedGo, HasNamesLinesAndInlinedCalls) {
  build_stripped("shapes.go");
  record({"./prog", "spin"});
  EXPECT_TRUE(function_matches(R"(^main\.spin$)"));
  EXPECT_TRUE(stack_matches(R"(main\.spin;main\.twice;main\.square$)", 20, {"--inline"}));
  const Result lines = report({"-l", "-g", "-i", "main.spin"});
  EXPECT_THAT(lines.out, HasSubstr("shapes.go:24"));
  EXPECT_THAT(lines.err, Not(HasSubstr("prog ")));
}

TEST_F(StrippedGo, StacksGoThroughAssemblyAndBeyondTheCopy) {
  build_stripped("shapes.go");
  record({"-g", "./prog", "assembly"});
  EXPECT_TRUE(stack_matches(under_work_ + R"(crypto/sha256\.Sum256;.*sha256\.(sha256)?block)", 85));
  record({"-g", "./prog", "deep"});
  EXPECT_TRUE(stack_matches(under_work_ + R"((main\.descend;){51}main\.spin(;|$))"));
}

TEST_F(StrippedGo, StacksGoOnFromTheSystemStack) {
  build_stripped("shapes.go");
  record({"-g", "env", "./prog", "systemstack"});
  EXPECT_TRUE(stack_matches(R"(main\.main;main\.work;runtime\.Stack;runtime\.systemstack;)", 85));
  record({"-g", "./prog", "vdso"});
  EXPECT_TRUE(stack_matches(R"(main\.main;main\.work(;time\.Now|$))"));
}

TEST_F(StrippedGo, TheSchedulersStacksStartWhereItLetGoOfAGoroutine) {
  build_stripped("shapes.go");
  record({"-g", "./prog", "mcall"});
  EXPECT_TRUE(stack_matches(R"(^prog;runtime\.mcall;)", 30));
  record({"-g", "./prog", "morestack"});
  EXPECT_TRUE(stack_matches(R"(^prog;runtime\.morestack;runtime\.newstack)", 20));
}

TEST_F(StrippedGo, AProgramThatAScriptHidesGetsAdviceThatWorks) {
  build_stripped("shapes.go");
  write_file(dir_ / "script", "#!/bin/sh\nexec ./prog systemstack\n", 0755);
  record({"-g", "./script"});
  const std::string advice = report({"--format=folded"}).err;
  EXPECT_THAT(advice, HasSubstr("--unwind=mixed"));
  EXPECT_THAT(advice, Not(HasSubstr("-fno-omit")));
  record({"--unwind=mixed", "./script"});
  EXPECT_TRUE(stack_matches(R"(main\.main;main\.work(;|$))", 85));
}

#ifdef __x86_64__  // on AArch64 asmcgocall drops the frame pointer
TEST_F(StrippedGo, StacksCrossIntoCAndBack) {
  build_stripped("calls_c.go");
  record({"-g", "./prog"});
  const std::string into_c = R"(main\.main;main\._Cfunc_enter_c;runtime\.cgocall;)";
  EXPECT_TRUE(stack_matches(into_c, 90, {kUserSamples}));
  EXPECT_TRUE(stack_matches(into_c + R"(runtime\.asmcgocall;)", 10));
  EXPECT_TRUE(stack_matches(into_c + R"(.*runtime\.cgocallback;.*main\.spinInGo)", 10));
}
#endif

}  // namespace
}  // namespace op::test
