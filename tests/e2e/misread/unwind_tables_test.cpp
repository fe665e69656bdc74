#include <unistd.h>

#include "libop/base/text.h"
#include "tests/e2e/misread/misread.h"

namespace op::test {
namespace {

TEST_F(Misread, StacksGoThroughMuslToTheirStart) {
  SKIP_UNLESS_INSTALLED("musl-gcc");
  for (const std::string linking : {"-static", "-pie"}) {
    build("without_tables.c", {linking}, "musl-gcc");
    record({"-g", "./prog", "library"});
    EXPECT_TRUE(stack_matches("^prog;_start;.*;main;searcher;search;strcspn(;|$)")) << linking;
    record({"-g", "./prog", "thread"});
    EXPECT_TRUE(stack_matches("^prog;(?!\\[truncated).*;searcher;search;strcspn(;|$)")) << linking;
  }
}

TEST_F(Misread, TheParentsTimeInCloneIsUnderItsCallers) {
  SKIP_UNLESS_ROOT();
  build("without_tables.c", {"-pthread"});
  for (const std::string how : {"clone", "spawn", "vfork"}) {
    record({"-g", "-e", "CPU_CLOCK:250000", "sh", "-c", "echo $$ >parent; exec ./prog " + how});
    const std::string parent = "tgid:" + std::string(trim(read_file(dir_ / "parent")));
    // Without libc's debug file, clone3 has no name.
    const std::string stub = R"(.*;(clone3?|vfork|\[libc\.so\.6\]);)";
    EXPECT_TRUE(stack_matches("^prog;_start;.*;main;launch" + stub, 1, {parent})) << how;
    EXPECT_TRUE(stack_matches("^(?!prog;\\[truncated\\]" + stub + ")", 100, {parent})) << how;
  }
}

TEST_F(Misread, StacksGoThroughATrampolineWithoutAFrame) {
  SKIP_UNLESS_X86();
  build("trampoline.c", {"-fomit-frame-pointer"});
  record({"-g", "./prog"});
  EXPECT_TRUE(stack_matches("^prog;_start;.*;main;trampoline;spin(;|$)"));
}

TEST_F(Misread, StacksGoThroughTheVdsoOfA32BitProgram) {
  SKIP_UNLESS_X86();
  const Words command = {"gcc", "-m32", "-O1", "-o", dir_ / "prog", source("system_calls.c")};
  SKIP_UNLESS(run(command).status == 0, toolchain, "gcc cannot build 32-bit programs here");
  SKIP_UNLESS(run({dir_ / "prog"}).status == 0, kernel, "the kernel does not run 32-bit programs");
  record({"-g", "./prog"});
  EXPECT_TRUE(stack_matches("^prog;_start;.*;main;ask(;|$)"));
}

TEST_F(Misread, TablesThatOnlyTheDebugFileHasAreUsed) {
  build("without_tables.c", {"-g", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"});
  shell(
      "objcopy --only-keep-debug prog prog.debug;"
      "objcopy --strip-all --add-gnu-debuglink=prog.debug prog");
  record({"-g", "./prog"});
  EXPECT_TRUE(stack_matches("^prog;_start;.*;main;searcher;search(;|$)"));
}

}  // namespace
}  // namespace op::test
