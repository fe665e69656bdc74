#include "daemon/record/system/live_system.h"

#include <gtest/gtest.h>
#include <sys/sysmacros.h>

#include "daemon/record/system/kernel_images.h"
#include "daemon/record/system/kernel_namer.h"
#include "daemon/record/system/kernel_symbols.h"
#include "daemon/sources/proc/process_maps.h"
#include "libop/base/clock.h"
#include "libop/base/error.h"
#include "tests/support/paths.h"

namespace op::test {
namespace {

TEST(ProcFiles, MapsGiveTheExecutableRegions) {
  const auto regions = parse_code_maps(
      "1000-2000 r--p 00000000 fe:01 12    /bin/a\n"
      "2000-5000 r-xp 00001000 fe:01 12    /bin/a b\\012c (deleted)\n"
      "nonsense\n"
      "7000-8000 rwxp 00000000 00:00 0 \n");
  ASSERT_EQ(regions.size(), 2);
  EXPECT_EQ(regions[0].path, "/bin/a b\nc (deleted)");
  EXPECT_EQ(regions[0].mapping.file, (FileId{0xfe, 1, 12}));
  EXPECT_EQ(regions[0].mapping.size, 0x3000);
  EXPECT_EQ(regions[0].mapping.offset, FileOffset(0x1000));
  EXPECT_EQ(regions[1].path, "//anon");
}

TEST(KernelBase, IsFoundWithOrWithoutText) {
  EXPECT_EQ(parse_kernel_base("0 A percpu\nff810000 T _stext\nff810000 T _text\n"),
            RuntimeAddress(0xff810000));
  EXPECT_EQ(parse_kernel_base("ff810000 T _stext\nff810040 t next\n"), RuntimeAddress(0xff800000));
  EXPECT_EQ(parse_kernel_base("00000000 T _stext\n"), RuntimeAddress());
  EXPECT_EQ(parse_kernel_base("ff810000 T _stext\n"), std::nullopt);
}

// A /proc of our own, with a kernel at 0xffffffff81000000.
class FakeKernel : public testing::Test {
 protected:
  static constexpr uint64_t kText = 0xffffffff81000000;
  static constexpr uint64_t kModule = 0xffffffffc0000000;

  FakeKernel() {
    std::filesystem::create_directories(root_ / "proc/sys/kernel/random");
    boot("first");
    write_file(root_ / "proc/kallsyms", symbols_);
  }
  void boot(const std::string& id) {
    write_file(root_ / "proc/sys/kernel/random/boot_id", id + "\n");
  }
  void load_module(const std::string& name) {
    write_file(root_ / "proc/modules", name + " 8192 0 - Live 0xffffffffc0000000 (O)\n");
    write_file(root_ / "proc/kallsyms",
               symbols_ + fmt::format("ffffffffc0000020 t {0}_work\t[{0}]\n"
                                      "ffffffffc0000024 t $x\t[{0}]\n",
                                      name));
  }

  // "IMAGE+OFFSET NAME", as a new recording would save it a second after the last.
  std::string describe(KernelImages& images, uint64_t address) {
    const Mapping* mapping = images.find(RuntimeAddress(address), now_ns_ += kSecondNs);
    const FileOffset offset = mapping->offset_of(RuntimeAddress(address));
    Batch batch{.profile = {{mapping->binary->identify()}, {{0, offset}}},
                .binaries = {mapping->binary}};
    KernelNamer(root_.path(), {root_.path()}).name(batch);
    const SavedSymbol* symbol = find_saved_symbol(batch.profile.images[0], offset);
    return fmt::format("{}+{:x} {}", mapping->binary->path(), offset.value,
                       symbol ? symbol->name : "-");
  }

  TempDir root_;
  std::string symbols_ =
      "ffffffff81000000 T _text\nffffffff81000100 T __sched_text_start\n"
      "ffffffff81000100 t __schedule_alias\nffffffff81000100 T schedule\nffffffff81000200 T "
      "_etext\n";
  uint64_t now_ns_ = 0;
};

TEST_F(FakeKernel, NamesFunctionsByOffsetAndFollowsModules) {
  KernelImages images({.root = root_.path()});
  EXPECT_EQ(describe(images, kText + 0x110), "/proc/kallsyms+110 schedule");
  EXPECT_EQ(describe(images, kText + 0x210), "/proc/kallsyms+210 -");
  EXPECT_EQ(describe(images, kModule + 0x30), "/kernel-jit+0 -");
  load_module("crc");
  EXPECT_EQ(describe(images, kModule + 0x30), "/crc+30 crc_work");
  EXPECT_TRUE(images.take_new_module());
  load_module("zip");
  EXPECT_EQ(describe(images, kModule + 0x30), "/zip+30 zip_work");
}

TEST_F(FakeKernel, TheListIsKeptPrivatelyUntilTheNextBoot) {
  KernelImages images({.root = root_.path()});
  describe(images, kText + 0x110);
  write_file(root_ / "proc/kallsyms", "ffffffff81000100 T renamed\n");
  EXPECT_EQ(describe(images, kText + 0x110), "/proc/kallsyms+110 schedule");
  const Path cache = root_ / fmt::format("oprofile-cache-{}/kernel-symbols", geteuid());
  EXPECT_EQ(std::filesystem::status(cache).permissions(), std::filesystem::perms(0600));
  boot("second");
  EXPECT_EQ(describe(images, kText + 0x110), "/proc/kallsyms+110 renamed");
  std::filesystem::resize_file(cache, 40);
  EXPECT_EQ(describe(images, kText + 0x110), "/proc/kallsyms+110 renamed");
}

TEST_F(FakeKernel, WithoutAddressesItIsOneImage) {
  KernelImages unwanted({.no_vmlinux = true, .root = root_.path()});
  EXPECT_EQ(describe(unwanted, kText + 0x110), "/no-vmlinux+0 -");
  write_file(root_ / "proc/kallsyms", "0000000000000000 T _text\n");
  KernelImages hidden({.root = root_.path()});
  EXPECT_TRUE(hidden.is_hidden());
  EXPECT_EQ(describe(hidden, kText + 0x110), "/no-vmlinux+0 -");
}

TEST_F(FakeKernel, AVmlinuxOfAnotherBuildIsRefused) {
  const auto note = [](const std::string& id) {
    return std::string("\4\0\0\0", 4) + static_cast<char>(id.size()) +
           std::string("\0\0\0\3\0\0\0GNU\0", 11) + id;
  };
  const Path stand_in = std::filesystem::canonical("/proc/self/exe");
  std::filesystem::create_directories(root_ / "sys/kernel");
  write_file(root_ / "sys/kernel/notes", note("another build..."));
  EXPECT_THROW(KernelImages({.vmlinux = stand_in, .root = root_.path()}), Error);
  write_file(root_ / "sys/kernel/notes", note(ElfFile::open(stand_in)->build_id()));
  KernelImages images({.vmlinux = stand_in, .root = root_.path()});
  EXPECT_EQ(describe(images, kText + 0x110), stand_in.native() + "+110 -");
}

// Mappings by a process that has already gone.
class BinaryCacheTest : public testing::Test, public ProfileSink {
 protected:
  BinaryCacheTest() {
    std::filesystem::copy_file("/bin/sh", path_);
    struct stat status {};
    stat(path_.c_str(), &status);
    mapping_ = {.path = path_, .file = {major(status.st_dev), minor(status.st_dev), status.st_ino}};
  }
  std::shared_ptr<Binary> open() { return cache_.open(mapping_, clock_.now_ns()); }
  static bool is_identified(Binary& binary) { return binary.identify().identity.size != 1; }
  void keep_copies() {
    for (const auto& binary : cache_.sweep()) {
      binary->note_sampled(1);
      binary->keep_if_needed(*this, 1);
    }
  }
  void flush(const Profile&, const Ledger&) override {}
  void rewrite(const Image&, const std::function<void(Profile&)>&) override {}
  void keep_image(const Image&, const ImageCopy& copy) override {
    kept_.emplace_back(copy.size(), copy.world_readable);
  }

  TempDir dir_;
  std::string path_ = dir_ / "program";
  MappingRecord mapping_;
  RecordClock clock_;
  BinaryCache cache_{clock_};
  std::vector<std::pair<size_t, bool>> kept_;
};

TEST_F(BinaryCacheTest, AFileIsSharedWhileItIsMappedAndThenClosed) {
  std::shared_ptr<Binary> binary = open();
  EXPECT_TRUE(is_identified(*binary));
  keep_copies();
  EXPECT_TRUE(kept_.empty());
  EXPECT_EQ(open(), binary);
  const std::weak_ptr<Binary> watcher = std::exchange(binary, nullptr);
  cache_.sweep();
  EXPECT_TRUE(watcher.expired());
}

TEST_F(BinaryCacheTest, ADeletedFileIsCopiedOnceAndStaysPrivateIfItWas) {
  const std::shared_ptr<Binary> binary = open();
  binary->identify();
  std::filesystem::permissions(dir_.path(), std::filesystem::perms(0700));
  std::filesystem::remove(path_);
  keep_copies();
  keep_copies();
  EXPECT_EQ(kept_, (decltype(kept_){{std::filesystem::file_size("/bin/sh"), false}}));
}

TEST_F(BinaryCacheTest, AFileWrittenOverSinceItWasMappedIsNotTrusted) {
  const uint64_t mapped_ns = 1;  // as the machine started
  EXPECT_FALSE(is_identified(*cache_.open(mapping_, mapped_ns)));
}

TEST_F(BinaryCacheTest, AnotherFileAtThePathIsNotTaken) {
  std::filesystem::copy_file("/bin/sh", dir_ / "decoy");
  std::filesystem::rename(dir_ / "decoy", path_);
  EXPECT_FALSE(is_identified(*open()));
}

TEST_F(BinaryCacheTest, AFifoOrRubbishInPlaceOfTheFileDoesNoHarm) {
  std::filesystem::resize_file(path_, 5);
  EXPECT_EQ(open()->unwind_table(), nullptr);
  std::filesystem::remove(path_);
  ASSERT_EQ(mkfifo(path_.c_str(), 0666), 0);
  EXPECT_FALSE(is_identified(*open()));
}

}  // namespace
}  // namespace op::test
