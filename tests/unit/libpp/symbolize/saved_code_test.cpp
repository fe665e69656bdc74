#include <gmock/gmock.h>

#include "libpp/symbolize/symbolizer.h"

namespace op::test {
namespace {

// Three symbols named alike, the last where the first was, and a frame in each.
Profile three_compilations(ImageKind kind) {
  Profile profile{.images = {{kind, "7.jo"}}};
  for (const uint64_t address : {0x9000, 0x5000, 0x9002}) {
    const auto number = static_cast<uint32_t>(profile.frames.size() + 1);
    const FileOffset offset(uint64_t{0x100} * number);
    profile.images[0].symbols.push_back({offset,
                                         4,
                                         "method",
                                         RuntimeAddress(address),
                                         std::string(4, static_cast<char>('0' + number)),
                                         {{0, number, "Some.java"}}});
    profile.frames.push_back({0, offset + 1});
  }
  return profile;
}

TEST(SavedFunctions, CompilationsOfAMethodAreOneFunctionWhosePiecesKeepTheirCodeAndLines) {
  const Profile profile = three_compilations(ImageKind::jit);
  Symbolizer symbolizer(profile, {});
  const Function& method = symbolizer.function(0);
  ASSERT_EQ(method.ranges.size(), 3);
  EXPECT_EQ(method.address.value, 0x5000);
  const uint64_t addresses[] = {0x9001, 0x5001, 0x1000000009003};
  for (FrameId frame = 0; frame < 3; ++frame) {
    const LinkAddress address = symbolizer.address(frame);
    EXPECT_EQ(&symbolizer.function(frame), &method);
    EXPECT_EQ(address.value, addresses[frame]);
    EXPECT_EQ(symbolizer.line(frame).line, frame + 1);
    EXPECT_EQ(symbolizer.image(0).line_at(method, address).line, frame + 1);
    EXPECT_EQ(symbolizer.image(0).code(method, {address - 1, address + 3}),
              profile.images[0].symbols[frame].code);
  }
}

TEST(SavedFunctions, AModulesFunctionsOfOneNameStayApart) {
  const Profile profile = three_compilations(ImageKind::module);
  Symbolizer symbolizer(profile, {});
  EXPECT_NE(&symbolizer.function(0), &symbolizer.function(1));
}

}  // namespace
}  // namespace op::test
