#include "libop/base/files/files.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "libop/base/error.h"
#include "libop/base/files/directory.h"
#include "tests/support/paths.h"

namespace op::test {
namespace {

TEST(Files, ReadingRefusesFifosAndOversizedFiles) {
  const TempDir temp;
  ASSERT_EQ(mkfifo((temp / "fifo").c_str(), 0600), 0);
  EXPECT_EQ(try_read_file(temp / "fifo"), std::nullopt);
  write_file(temp / "five", "12345");
  EXPECT_EQ(try_read_file(temp / "five", 5), "12345");
  EXPECT_EQ(try_read_file(temp / "five", 4), std::nullopt);
}

TEST(Directory, NeverFollowsLinks) {
  const TempDir inside;
  const TempDir outside;
  write_file(outside / "precious", "keep");
  std::filesystem::create_directory(inside / "tree");
  std::filesystem::create_symlink(outside.path(), inside / "tree/folder");
  std::filesystem::create_symlink(outside / "precious", inside / "soft");
  std::filesystem::create_hard_link(outside / "precious", inside / "hard");

  const Directory directory = Directory::open(inside.path(), {});
  EXPECT_THROW(directory.open_for_writing("soft"), Error);
  EXPECT_THROW(directory.open_for_writing("hard"), Error);
  EXPECT_THROW(directory.subdirectory("tree").subdirectory("folder"), Error);
  directory.replace_file("soft", "new");
  directory.remove("tree");

  EXPECT_THAT(directory.list(), testing::ElementsAre("hard", "soft"));
  EXPECT_EQ(read_file(outside / "precious"), "keep");
}

}  // namespace
}  // namespace op::test
