// Code that is not mapped from an ordinary file on disk, or not any more.
#include <sys/statvfs.h>

#include <csignal>

#include "libop/base/text.h"
#include "tests/e2e/misread/misread.h"

namespace op::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// All as an ordinary user, who cannot open a process's mapped files through /proc.
class MappedCode : public Misread {
 protected:
  void SetUp() override { SKIP_UNLESS_SAMPLING(true); }

  void record_as_user(Words words) const {
    words.insert(words.begin(), {tool("operf"), "--exit-status"});
    run_ok(words, {.directory = dir_.path(), .unprivileged = true});
  }
  void build_library(Words flags = {}, const std::string& name = "library") const {
    flags.insert(flags.end(), {"-O1", "-shared", "-fPIC", "-Dmain=run", "-Wl,-e,spin"});
    compile("misread/plain.c", dir_ / name, flags);
  }
  int rows_with(const std::string& text) const {
    const Result table = report({"-l"});
    EXPECT_THAT(table.err, Not(HasSubstr("could not be found")));
    return static_cast<int>(
        std::ranges::count_if(split(table.out, '\n'),
                              [&](const std::string& row) { return row.find(text) != row.npos; }));
  }
};

class NamelessFile : public MappedCode, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    SKIP_UNLESS_SAMPLING(true);
    struct statvfs volume {};
    SKIP_UNLESS(GetParam() != "shm" ||
                    (statvfs("/dev/shm", &volume) == 0 && (volume.f_flag & ST_NOEXEC) == 0),
                kernel, "/dev/shm is mounted noexec");
    build("no_file.c");
  }
};
INSTANTIATE_TEST_SUITE_P(Places, NamelessFile,
                         testing::Values("memfd", "shm", "tmpfile", "unlinked"),
                         [](const auto& place) { return place.param; });

TEST_P(NamelessFile, AProgramHasItsNamesAndStacks) {
  compile("misread/plain.c", dir_ / "plain", {"-O1"});
  record_as_user({"-g", "./prog", "exec", GetParam(), "plain"});
  std::filesystem::remove(dir_ / "plain");
  EXPECT_TRUE(stack_matches("^(memfd:payload|payload-[0-9]+|#[0-9]+);.*;main;work;spin$"));
}

TEST_P(NamelessFile, ALibraryThatIsStillOpenHasEvenItsHiddenNames) {
  shell("echo '{ global: run; local: *; };' > exports");
  build_library({"-Wl,--version-script=" + dir_ / "exports"});
  record_as_user({"-g", "./prog", "load", GetParam(), "library"});
  EXPECT_TRUE(stack_matches("^prog;.*;main;(run;)?work;spin$"));
}

TEST_P(NamelessFile, ALibraryThatIsOnlyInMemoryHasItsExportedNames) {
  build_library();
  record_as_user({"-g", "./prog", "load-and-close", GetParam(), "library"});
  EXPECT_TRUE(stack_matches("^prog;.*;main;(run;)?work;spin$"));
}

TEST_F(MappedCode, ALibraryFromLldThatIsOnlyInMemoryHasItsExportedNames) {
  SKIP_UNLESS_INSTALLED("ld.lld");
  build("no_file.c");
  build_library({"-fuse-ld=lld"});
  record_as_user({"./prog", "load-and-close", "memfd", "library"});
  EXPECT_TRUE(function_matches("^spin$"));
}

TEST_F(MappedCode, ALibraryThatIsRenamedOnceLoadedHasItsNames) {
  build("no_file.c");
  build_library();
  record_as_user({"./prog", "load-and-close", "renamed", "library"});
  EXPECT_TRUE(function_matches("^spin$"));
}

TEST_F(MappedCode, ALibraryInsideAnotherFileHasItsOwnNames) {
  build("no_file.c");
  build_library();
  build_library({"-Dspin=decoy", "-Wl,--defsym=spin=decoy"}, "decoy");
  for (const std::string start : {"echo PK", "cat decoy"}) {
    shell(start + " > bundle; truncate -s 262144 bundle; cat library decoy >> bundle");
    record_as_user({"./prog", "member", "262144", "bundle"});
    EXPECT_TRUE(function_matches("^spin$")) << start;
    EXPECT_GE(rows_with("bundle@0x40000"), 1);
  }
}

TEST_F(MappedCode, CodeThatIsMovedToOtherMemoryKeepsItsNameAndStack) {
  build("moved_code.c");
  for (const char* memory : {"anonymous", "writable", "memfd"}) {
    record_as_user({"-g", "./prog", memory});
    EXPECT_TRUE(stack_matches(";main;spin$")) << memory;
  }
}

TEST_F(MappedCode, CodeThatWasMovedBeforeTheRecordingKeepsItsName) {
  build("moved_code.c");
  const Process program({dir_ / "prog", "attach"});
  ASSERT_TRUE(program.wait_for_output("moved"));
  Process recorder({tool("operf"), "--pid", std::to_string(program.pid())},
                   {.directory = dir_.path()});
  ASSERT_TRUE(
      eventually([&] { return run({tool("opreport")}, {.directory = dir_.path()}).status == 0; }));
  recorder.signal(SIGINT);
  recorder.wait();
  EXPECT_TRUE(function_matches("^spin$"));
}

TEST_F(MappedCode, OtherCodeInAFunctionsPlaceDoesNotGetItsName) {
  build("moved_code.c");
  build_library();
  for (const Words& command : {Words{"./prog", "other"}, {"./prog", "unloaded", "./library"}}) {
    record_as_user(command);
    EXPECT_TRUE(function_matches("^.anon ")) << command[1];
    EXPECT_EQ(rows_with("spin"), 0);
  }
}

TEST_F(MappedCode, JitCodeInAFileThatIsMappedTwiceHasItsName) {
  build("raw_code.c");
  for (const char* place : {"file", "unlinked", "memfd"}) {
    shell("rm -f code-cache perf.map");
    record_as_user({"./prog", "twice", place});
    EXPECT_TRUE(function_matches("^generated_loop$")) << place;
    EXPECT_EQ(rows_with("generated_loop"), 1);
    TearDown();
  }
}

TEST_F(MappedCode, AFileOfRawCodeIsOneRowHoweverOftenItIsMapped) {
  build("raw_code.c");
  for (const char* place : {"file", "unlinked", "memfd"}) {
    record_as_user({"./prog", "many", place});
    EXPECT_TRUE(function_matches("code-cache.$", 80)) << place;
    EXPECT_EQ(rows_with("code-cache"), 1) << place;
  }
}

TEST_F(MappedCode, AnArenaThatGrowsPageByPageIsOneRow) {
  build("raw_code.c");
  for (const char* sharing : {"private", "shared"}) {
    record_as_user({"./prog", "arena", sharing});
    EXPECT_TRUE(function_matches("^.anon ", 80)) << sharing;
    EXPECT_EQ(rows_with("anon ("), 1) << sharing;
  }
}

}  // namespace
}  // namespace op::test
