#include "tests/e2e/misread/misread.h"

namespace op::test {
namespace {

using testing::HasSubstr;

// As on a developer's machine that has the debug package of what ran elsewhere.
TEST_F(Misread, OnlyTheDebugFileIsLeft) {
  build("plain.c", {"-g", "-Wl,--build-id=0x0123456789abcdef"});
  shell(R"(mkdir -p root/usr/lib/debug/.build-id/01
           objcopy --only-keep-debug prog root/usr/lib/debug/.build-id/01/23456789abcdef.debug
           strip prog)");
  record({"./prog"});
  shell("rm -rf prog oprofile_data/samples/current/images");
  EXPECT_TRUE(function_matches("^spin$", 90, {"--root=root"}));
  const Result lines = report({"-l", "-g", "--root=root"});
  EXPECT_THAT(lines.out, HasSubstr("plain.c:"));
  EXPECT_THAT(lines.err, testing::Not(HasSubstr("prog could not be found")));
}

// As sstrip leaves every file of OpenWrt.
TEST_F(Misread, ALibraryWithoutSectionHeadersHasItsNamesAndStacks) {
  SKIP_UNLESS_INSTALLED("llvm-objcopy");
  build("plain.c", {"-shared", "-fPIC"});
  shell(R"(mv prog libplain.so
           gcc -o prog -L. -lplain -Wl,-rpath,"$PWD"
           llvm-objcopy --strip-sections libplain.so
           llvm-objcopy --strip-sections prog)");
  record({"-g", "./prog"});
  EXPECT_TRUE(function_matches("^spin$"));
  EXPECT_TRUE(stack_matches("^prog;fn_0x[0-9a-f]+;__libc_start_main;.*;main;work;spin(;|$)"));
}

}  // namespace
}  // namespace op::test
