#include "daemon/sources/proc/public_files.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {
namespace {

class PublicFiles : public testing::Test {
 protected:
  void SetUp() override {
    write_file(dir_ / "probe", "");
    chmod((dir_ / "probe").c_str(), 0644);
    if (!anyone_could_read(open_regular(dir_ / "probe").get())) {
      ASSERT_NE(dir_.path().parent_path(), "/tmp");
      return skip_for_lack_of(Need::environment, "the temporary directory is private");
    }
  }

  UniqueFd file_in(const std::string& directory, mode_t directory_mode, mode_t mode = 0644) {
    std::filesystem::create_directory(dir_ / directory);
    chmod((dir_ / directory).c_str(), directory_mode);
    const std::string path = dir_ / directory + "/file";
    write_file(path, "");
    chmod(path.c_str(), mode);
    return open_regular(path);
  }

  TempDir dir_;
};

TEST_F(PublicFiles, TheFileAndEveryDirectoryMustBeOpenBeforeAndAfterDeletion) {
  const UniqueFd open = file_in("open", 0711);
  const UniqueFd closed = file_in("closed", 0750);
  const UniqueFd secret = file_in("secret", 0755, 0640);
  for (int deleted = 0; deleted < 2; ++deleted) {
    EXPECT_TRUE(anyone_could_read(open.get()));
    EXPECT_FALSE(anyone_could_read(closed.get()));
    EXPECT_FALSE(anyone_could_read(secret.get()));
    for (const char* name : {"open/file", "closed/file", "secret/file"})
      unlink((dir_ / name).c_str());
  }
}

TEST_F(PublicFiles, ADirectoryThatAnotherUserPutsInTheOldOnesPlaceOpensNothing) {
  const UniqueFd file = file_in("build", 0700);
  const std::string directory = dir_ / "build";
  std::filesystem::remove_all(directory);
  std::filesystem::create_directory_symlink(dir_.path(), directory);
  EXPECT_FALSE(anyone_could_read(file.get()));
  SKIP_UNLESS_ROOT();
  std::filesystem::remove(directory);
  run_ok({"mkdir", "-m755", directory}, {.unprivileged = true});
  EXPECT_FALSE(anyone_could_read(file.get()));
}

TEST_F(PublicFiles, ADeletedFileOfAnotherMountNamespaceIsPrivate) {
  SKIP_UNLESS(run({"unshare", "-m", "true"}).status == 0, namespaces, "no mount namespaces here");
  file_in("closed", 0700);
  file_in("open", 0755);
  const Process container(
      {"unshare", "-m", "sh", "-ec",
       "mount --no-mtab --bind closed open; exec < open/file; rm open/file; echo ready; sleep 100"},
      {.directory = dir_.path()});
  ASSERT_TRUE(container.wait_for_output("ready"));
  const UniqueFd file = open_regular("/proc/" + std::to_string(container.pid()) + "/fd/0");
  ASSERT_TRUE(file);
  EXPECT_FALSE(anyone_could_read(file.get()));
}

}  // namespace
}  // namespace op::test
