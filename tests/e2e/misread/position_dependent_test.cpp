#include "tests/e2e/misread/misread.h"

namespace op::test {
namespace {

// Its addresses are neither its file offsets nor the linker's usual ones.
TEST_F(Misread, AProgramLinkedAtAnUnusualAddressHasItsNamesAndStacks) {
  build("plain.c", {"-no-pie", "-Wl,-Ttext-segment=0x12340000"});
  record({"-g", "./prog"});
  EXPECT_TRUE(function_matches("^spin$"));
  EXPECT_TRUE(stack_matches("^prog;.*;main;work;spin(;|$)"));
  EXPECT_FALSE(function_matches("^work$", 10));
}

}  // namespace
}  // namespace op::test
