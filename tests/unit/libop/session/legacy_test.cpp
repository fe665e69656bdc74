#include <gmock/gmock.h>

#include <map>

#include "libop/base/error.h"
#include "libop/session/legacy/abi_import.h"
#include "libop/session/legacy/legacy_session.h"
#include "libop/session/legacy/sample_file.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {
namespace {

using legacy::SampleFile;

// A 32-bit machine that aligns nothing to more than four bytes.
constexpr char kNarrowAbi[] =
    "sizeof_odb_key_t 8\nsizeof_odb_index_t 4\nsizeof_odb_value_t 4\nsizeof_odb_node_nr_t 4\n"
    "sizeof_odb_descr_t 32\nsizeof_odb_node_t 16\nsizeof_struct_opd_header 64\n"
    "offsetof_node_key 0\noffsetof_node_value 8\noffsetof_node_next 12\noffsetof_descr_size 0\n"
    "offsetof_descr_current_size 4\noffsetof_header_magic 0\noffsetof_header_version 4\n"
    "offsetof_header_cpu_type 8\noffsetof_header_ctr_event 12\noffsetof_header_ctr_um 16\n"
    "offsetof_header_ctr_count 20\noffsetof_header_is_kernel 24\noffsetof_header_cpu_speed 28\n"
    "offsetof_header_mtime 36\noffsetof_header_cg_to_is_kernel 44\noffsetof_header_anon_start 48\n"
    "offsetof_header_cg_to_anon_start 56\nlittle_endian ";

std::string narrow_sample_file(bool little_endian) {
  std::string bytes = "DAE\n" + std::string(60 + 32 + 20 * 128, '\0');
  const auto put = [&](size_t offset, size_t size, uint64_t value) {
    for (size_t i = 0; i < size; ++i, value >>= 8) {
      bytes[offset + (little_endian ? i : size - 1 - i)] = static_cast<char>(value);
    }
  };
  put(4, 4, 0x13);
  put(20, 4, 5000);
  put(28, 8, 0x4089000000000000);  // 800.0
  put(36, 8, 1'400'000'000);
  put(64, 4, 128);
  put(68, 4, 2);
  put(112, 8, 0x1'0000'1234);
  put(120, 4, 0xf0000000);
  return bytes;
}

class OldSession : public testing::Test {
 protected:
  void put(const std::string& name, const std::string& bytes) {
    std::filesystem::create_directories((session_ / name).parent_path());
    write_file(session_ / name, bytes);
  }
  void put(const std::string& name, const SampleFile& file) {
    put(name, legacy::serialize_sample_file(file));
  }

  TempDir directory_;
  Path session_ = directory_ / "samples/current";
};

TEST_F(OldSession, ImportConvertsAndAddsBeyond32Bits) {
  for (const bool little_endian : {true, false}) {
    write_file(directory_ / "abi", kNarrowAbi + std::to_string(little_endian));
    write_file(directory_ / "in", narrow_sample_file(little_endian));
    import_foreign_sample_file(directory_ / "abi", directory_ / "in", directory_ / "out");
  }
  const std::string bytes = read_file(directory_ / "out");
  EXPECT_EQ(bytes.size(), 2664u);
  const SampleFile file = legacy::parse_sample_file(bytes);
  EXPECT_EQ(std::tuple(file.period, file.cpu_mhz, file.mtime_s),
            std::tuple(5000u, 800.0, 1'400'000'000u));
  EXPECT_THAT(file.entries, testing::ElementsAre(SampleFile::Entry{0x1'0000'1234, 0x1'e000'0000}));

  write_file(directory_ / "in", narrow_sample_file(true));
  EXPECT_THROW(
      import_foreign_sample_file(directory_ / "abi", directory_ / "in", directory_ / "out"), Error);
  EXPECT_EQ(read_file(directory_ / "out"), bytes);
}

TEST_F(OldSession, AForeignSessionIsReadThroughItsAbiFile) {
  put("{root}/a/{dep}/{root}/a/E.5000.0.all.all.all", narrow_sample_file(false));
  write_file(directory_ / "abi", kNarrowAbi + std::string("0"));
  EXPECT_EQ(total_samples(read_legacy_session(session_).profile), 0xf0000000);
}

TEST_F(OldSession, ReadsEveryKindOfImageAndTheLosses) {
  const SampleFile user{.version = 0x12, .cpu_type = 40, .entries = {{8, 1}}};
  SampleFile kernel = user;
  kernel.is_kernel = true;
  put("{root}/bin/a/{dep}/{anon:anon}/7.0x10.0x20/TIMER.0.0.7.8.all", user);
  put("{root}/bin/a/{dep}/{kern}/ext4/TIMER.0.0.7.8.all", kernel);
  put("{root}/bin/a/{dep}/{kern}/no-vmlinux/TIMER.0.0.7.8.all", kernel);
  put("{root}/bin/a/{dep}/{root}/bin/a/{cg}/{root}/no-vmlinux/TIMER.0.0.7.8.all", user);
  put("stats/lost_kernel", "4");
  const Session session = read_legacy_session(session_);
  std::map<std::string, ImageKind> kinds;
  for (const Image& image : session.profile.images) kinds[image.path] = image.kind;
  EXPECT_EQ(kinds, (decltype(kinds){{"/bin/a", ImageKind::file},
                                    {"/ext4", ImageKind::module},
                                    {"/no-vmlinux", ImageKind::kernel},
                                    {"anon (tgid:7 range:0x10-0x20)", ImageKind::anonymous}}));
  EXPECT_EQ(session.profile.images.size(), 4u);
  EXPECT_EQ(session.profile.arcs.size(), 1u);
  EXPECT_EQ(session.info.machine.cpu_name, "Core 2");
  EXPECT_TRUE(session.info.separation.contains("tid"));
  EXPECT_EQ(session.info.ledger().received, 7u);
}

TEST_F(OldSession, JitCodeIsNamedFromItsObjectFile) {
  const std::string folder = "{root}/java/{dep}/{anon:anon}/";
  put(folder + "7.0x70000.0x80000/E.1.0.all.all.all",
      SampleFile{.anonymous_start = 0x70000, .entries = {{0x12, 5}}});
  run_ok({"gcc", "-nostdlib", "-static", "-Wl,-Ttext=0x70000,-e,0", "-xassembler", "-", "-o",
          session_ / folder / "7.jo"},
         {.input = "cold: .skip 16\nhot: .skip 16\n"});
  const Profile profile = read_legacy_session(session_).profile;
  ASSERT_EQ(profile.frames.size(), 1u);
  const Image& image = profile.images[profile.frames[0].image];
  EXPECT_EQ(image.path, "7.jo");
  const SavedSymbol* symbol = find_saved_symbol(image, profile.frames[0].offset);
  ASSERT_NE(symbol, nullptr);
  EXPECT_EQ(symbol->name, "hot");
}

TEST_F(OldSession, DamagedFilesAreNamedAndSkipped) {
  const std::string sound = legacy::serialize_sample_file({.entries = {{8, 3}}});
  put("{root}/a/{dep}/{root}/a/E.1.0.all.all.0", sound);
  put("{root}/a/{dep}/{root}/a/E.1.0.all.all.1", sound.substr(0, 2000));
  put("{root}/a/{dep}/{root}/a/E.1.0.all.all.2", std::string());
  put("{root}/a/{dep}/{root}/a/E.1.0.all.all.3", std::string(sound).replace(76, 2, "\xff\xff"));
  put("{root}/a/{dep}/{root}/a/E.1.0.all.all.4", std::string(sound).replace(4, 1, "\x14"));
  put("{root}/a/{dep}/{root}/a/stray", sound);
  const Session session = read_legacy_session(session_);
  EXPECT_EQ(total_samples(session.profile), 3u);
  ASSERT_EQ(session.warnings.size(), 5u);
  EXPECT_THAT(session.warnings[0], testing::HasSubstr("E.1.0.all.all.1"));
}

}  // namespace
}  // namespace op::test
