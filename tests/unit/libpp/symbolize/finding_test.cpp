#include <fmt/core.h>
#include <sys/stat.h>

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/elf/debug_files.h"
#include "libop/session/reading/session_reader.h"
#include "tests/support/file_server.h"
#include "tests/unit/libpp/symbolize/subject.h"

namespace op::test {
namespace {

namespace fs = std::filesystem;
using Problem = ImageProblem::Kind;

void move_file(const Path& from, const Path& to) {
  fs::create_directories(to.parent_path());
  fs::rename(from, to);
}

class Finding : public testing::Test {
 protected:
  std::string build(Words flags = {}) {
    flags.push_back("-g");
    compile("symbols/chain.c", program, flags);
    local = nm(program)["b"].address;
    return program;
  }
  void expect_names_and_lines(Subject& subject) {
    EXPECT_EQ(subject.name(local), "b");
    const SourceLine start = subject.image().location_of(subject.function(local));
    EXPECT_EQ(start.line, line_with("symbols/chain.c", "void b("));
    EXPECT_EQ(start.file, source_path("tests/workloads/symbols/chain.c").string());
    EXPECT_EQ(subject.problems(), Problems{});
  }

  TempDir dir;
  std::string program = dir / "my program";
  uint64_t local = 0;  // of a static function
};

TEST_F(Finding, AnotherBuildNeverGivesNames) {
  for (const std::string build_id : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    Subject subject(build({build_id, "-DHOT=old_fn"}));
    const uint64_t hot = nm(program)["old_fn"].address;
    const fs::file_time_type time = fs::last_write_time(program);
    build({build_id, "-DHOT=new_fn"});
    fs::last_write_time(program, time);
    EXPECT_EQ(subject.name(hot), kNoSymbols);
    EXPECT_FALSE(subject.line(hot).known());
    EXPECT_EQ(subject.problems(), Problems{Problem::changed});
  }
}

TEST_F(Finding, TheRightBuildIsFoundWhereverItWasPut) {
  for (int place = 0; place < 4; ++place) {
    const TempDir other;
    Subject subject(build());
    Path target = under_root(other.path(), program);
    if (place == 0) subject.paths.root = other.path();
    if (place == 1) subject.paths.archive = other.path();
    if (place == 2) subject.paths.image_paths = {other.path()};
    if (place == 3) {
      subject.paths.session = other.path();
      target = kept_image_path(other.path(), subject.profile.images[0]);
    }
    move_file(program, target);
    compile("split.c", program);
    expect_names_and_lines(subject);
  }
}

TEST_F(Finding, AMissingBinaryIsSaidInOProfilesWords) {
  Subject subject(build());
  fs::remove(program);
  EXPECT_EQ(subject.name(local), kNoSymbols);
  EXPECT_EQ(subject.image().problems().at(0).message,
            "warning: " + program + " could not be found.");
}

TEST_F(Finding, ALegacyTimeStampOnlyWarnsButAnInodeDecides) {
  Subject legacy(build());
  legacy.profile.images[0].identity = {.mtime_s = 1};
  EXPECT_EQ(legacy.name(local), "b");
  EXPECT_EQ(legacy.problems(), Problems{Problem::modified_time});

  struct stat status {};
  ASSERT_EQ(stat(program.c_str(), &status), 0);
  for (const uint64_t inode : {uint64_t{status.st_ino}, uint64_t{status.st_ino} + 1}) {
    Subject imported(program);
    imported.profile.images[0].identity = {.inode = inode};
    EXPECT_EQ(imported.name(local), inode == status.st_ino ? "b" : kNoSymbols);
  }
}

TEST_F(Finding, DebugFilesAreFoundByLinkAndByBuildId) {
  for (const std::string build_id : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    build({"-shared", "-fPIC", "-Wl,-Ttext-segment=0x30000000", "-gz", build_id});
    Path at = dir / "linked.debug";
    split_debug_file(program, at);
    const Path root = dir / "root";
    std::vector<Path> places = {at, dir / ".debug/linked.debug",
                                under_root(root / "usr/lib/debug", at)};
    const std::string id = ElfFile::open(at)->build_id();
    if (!id.empty()) places.push_back(under_root(root, build_id_path(id)));
    for (const Path& place : places) {
      move_file(std::exchange(at, place), place);
      Subject subject(program);
      subject.paths.root = root;
      expect_names_and_lines(subject);
    }
    fs::remove(at);
  }
}

TEST_F(Finding, APrelinkedLibraryMatchesItsOlderDebugFile) {
  const Words library = {"-shared", "-fPIC", "-Wl,--build-id=0x0123456789abcdef"};
  split_debug_file(build(library), dir / "linked.debug");
  Words moved = library;
  moved.push_back("-Wl,-Ttext-segment=0x30000000");
  run_ok({"objcopy", "-S", "--add-gnu-debuglink=" + dir / "linked.debug", build(moved)});
  Subject subject(program);
  expect_names_and_lines(subject);
}

TEST_F(Finding, AnotherBuildsDebugFileIsIgnored) {
  for (const std::string build_id : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    split_debug_file(build({build_id}), dir / "linked.debug");
    compile("symbols/chain.c", dir / "linked.debug", {"-g", "-DHOT=other", build_id});
    Subject subject(program);
    EXPECT_EQ(subject.name(local), fmt::format("fn_{:#x}", local));
    EXPECT_FALSE(subject.line(local).known());
    EXPECT_EQ(subject.problems(), (Problems{Problem::no_symbols, Problem::no_lines}));
  }
}

TEST_F(Finding, TheUsedFilesAreEnoughElsewhere) {
  split_debug_file(build(), dir / "linked.debug");
  const TempDir archive;
  Subject(program).archive_to(archive.path());
  Subject subject(program);
  subject.paths.archive = archive.path();
  fs::remove(program);
  fs::remove(dir / "linked.debug");
  expect_names_and_lines(subject);
}

TEST_F(Finding, AModuleIsFoundInTheImagePathAndMatchedByName) {
  fs::create_directory(dir / "drivers");
  const std::string module =
      compile("symbols/module.c", dir / "drivers/my-driver.ko", {"-c", "-g"});
  Profile profile;
  profile.images = {{.kind = ImageKind::module, .path = "/my_driver"},
                    {.kind = ImageKind::module, .path = "/my_driver"}};
  profile.images[1].symbols = {{FileOffset(0x4000), 4, "module_start"}};
  profile.frames = {{0, FileOffset(nm(module)["module_second"].address)}, {1, FileOffset(0x4000)}};
  Symbolizer symbolizer(profile, {.image_paths = {dir.path()}});
  EXPECT_EQ(symbolizer.function(0).name, "module_second");
  EXPECT_EQ(symbolizer.function(1).name, "module_start");
  EXPECT_EQ(symbolizer.location(symbolizer.function(0)).line,
            line_with("symbols/module.c", "module_second"));
  EXPECT_EQ(symbolizer.location(symbolizer.function(1)).line,
            line_with("symbols/module.c", "module_start"));
}

TEST_F(Finding, KernelOffsetsCountFromTextInAVmlinuxOfTheSameBuild) {
  program = dir / "vmlinux";
  Subject subject(build({"-Wl,--defsym=_text=_start"}));
  const FileOffset offset(local - nm(program)["_text"].address);
  Image& kernel = subject.profile.images[0];
  kernel.kind = ImageKind::kernel;
  kernel.path = "/proc/kallsyms";
  kernel.symbols = {{offset, 4, "b"}};
  EXPECT_EQ(subject.image().function_at(offset).name, "b");
  EXPECT_FALSE(subject.image().line_at(offset).known());
  EXPECT_EQ(subject.problems(), Problems{Problem::no_lines});

  Symbolizer with_vmlinux(subject.profile, {.image_paths = {dir.path()}});
  EXPECT_EQ(with_vmlinux.image(0).address_of(offset).value, local);
  EXPECT_TRUE(with_vmlinux.image(0).line_at(offset).known());
}

TEST_F(Finding, DebuginfodIsAskedOnlyOnRequest) {
  split_debug_file(build(), dir / "linked.debug");
  Subject unasked(program);
  Subject asked(program);
  const std::string prefix = "/buildid/" + to_hex(asked.profile.images[0].identity.build_id);
  const FileServer server({{prefix + "/executable", read_file(program)},
                           {prefix + "/debuginfo", read_file(dir / "linked.debug")}});
  fs::remove(program);
  fs::remove(dir / "linked.debug");

  asked.paths.debuginfod = true;
  unsetenv("DEBUGINFOD_URLS");
  EXPECT_THROW(asked.symbolizer(), Error);
  setenv("DEBUGINFOD_URLS", server.url.c_str(), 1);
  setenv("DEBUGINFOD_CACHE_PATH", (dir / "cache").c_str(), 1);
  setenv("no_proxy", "127.0.0.1", 1);
  EXPECT_EQ(unasked.name(local), kNoSymbols);
  EXPECT_EQ(server.requests, 0);
  expect_names_and_lines(asked);
  EXPECT_EQ(server.requests, 2);
  unsetenv("DEBUGINFOD_URLS");
}

}  // namespace
}  // namespace op::test
