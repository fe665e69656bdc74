#include <sys/stat.h>

#include "tests/unit/libop/session/session_fixture.h"

namespace op::test {
namespace {

using DirectoryPolicy = SessionDirectory::Policy;
using SessionDirectoryTest = SessionFixture;

auto refusal_with(const std::string& text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

TEST_F(SessionDirectoryTest, SecondRecorderIsRefused) {
  EXPECT_THAT([&] { SessionDirectory(temp / "data", DirectoryPolicy::personal); },
              refusal_with(fmt::format("pid {}", getpid())));
}

TEST_F(SessionDirectoryTest, SaveTakesOnlyAFreePlainName) {
  SessionWriter(directory, recording, {}).finish();
  EXPECT_THAT([&] { directory.save("../x"); }, refusal_with("plain name"));
  EXPECT_THAT([&] { directory.save("current"); }, refusal_with("already exists"));
  directory.save("before");
  SessionWriter(directory, recording, {}).finish();
  directory.reset();
  EXPECT_THAT(directory.samples().list(), testing::ElementsAre("before"));
}

TEST_F(SessionDirectoryTest, DaemonRefusesWhatOthersCouldChange) {
  std::filesystem::create_directory(temp / "open");
  chmod((temp / "open").c_str(), 0777);
  for (const char* name : {"open", "open/below"}) {
    EXPECT_THAT([&] { SessionDirectory(temp / name, DirectoryPolicy::system); },
                refusal_with("tamper"));
  }
  EXPECT_TRUE(SessionDirectory(temp / "new/deep/", DirectoryPolicy::system).still_exists());
}

TEST_F(SessionDirectoryTest, WhatRootWritesBelongsToTheDirectorysOwner) {
  SKIP_UNLESS_ROOT();
  constexpr uid_t kOwner = 65534;
  std::filesystem::create_directory(temp / "home");
  ASSERT_EQ(chown((temp / "home").c_str(), kOwner, kOwner), 0);
  const SessionDirectory theirs(temp / "home/data", DirectoryPolicy::personal);
  SessionWriter writer(theirs, recording, {});
  flush_attributed(writer, one_count("/app", 1));
  writer.keep_image({.identity = {.build_id = "\xab"}}, {.head = "secret"});
  for (const auto& entry : std::filesystem::recursive_directory_iterator(temp / "home")) {
    struct stat status {};
    lstat(entry.path().c_str(), &status);
    EXPECT_EQ(status.st_uid, entry.path().filename() == "ab" ? 0 : kOwner) << entry.path();
  }
}

}  // namespace
}  // namespace op::test
