#include "libpp/fleet/push/frame_namer.h"

#include <gtest/gtest.h>

#include <fstream>

#include "tests/support/paths.h"

namespace op::fleet {
namespace {

// A binary that has been deleted is still there only if the namer has kept it open.
class KeptBinaries : public testing::Test {
 protected:
  Image copy_of_a_binary(std::string_view name) const {
    const std::string path = scratch_ / name;
    std::filesystem::copy_file("/bin/sh", path);
    return {.path = path, .identity = {ElfFile::open(path)->build_id()}};
  }

  static bool finds(FrameNamer& namer, const Image& image) {
    return namer.open(image).binary() != nullptr;
  }

  test::TempDir scratch_;
};

TEST_F(KeptBinaries, StayWhileTheyAreUsed) {
  FrameNamer namer({}, UINT64_MAX);
  const Image image = copy_of_a_binary("server");
  ASSERT_TRUE(finds(namer, image));
  std::filesystem::remove(image.path);
  for (int batch = 0; batch < 20; ++batch) {
    namer.rest();
    ASSERT_TRUE(finds(namer, image));
  }
  for (int batch = 0; batch < 20; ++batch) namer.rest();
  EXPECT_FALSE(finds(namer, image));
}

TEST_F(KeptBinaries, MakeRoomForBinariesButNotForSavedSymbols) {
  FrameNamer namer({}, 0);
  const Image image = copy_of_a_binary("server");
  ASSERT_TRUE(finds(namer, image));
  std::filesystem::remove(image.path);
  namer.open({.kind = ImageKind::jit, .path = "1.jo", .symbols = {{.size = 1, .name = "method"}}});
  EXPECT_TRUE(finds(namer, image));
  namer.open(copy_of_a_binary("other"));
  EXPECT_FALSE(finds(namer, image));
}

TEST_F(KeptBinaries, AreNotReadOnceOverwritten) {
  FrameNamer namer({}, UINT64_MAX);
  const Image image = copy_of_a_binary("server");
  ASSERT_TRUE(finds(namer, image));
  namer.rest();
  std::ofstream(image.path) << std::ifstream("/bin/cat").rdbuf();
  EXPECT_FALSE(finds(namer, image));
}

}  // namespace
}  // namespace op::fleet
