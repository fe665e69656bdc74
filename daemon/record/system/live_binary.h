#pragma once

#include <sys/stat.h>

#include <memory>
#include <optional>
#include <string>

#include "daemon/collect/processes/binary.h"
#include "daemon/unwind/unwind_table.h"
#include "libop/session/writing/profile_sink.h"

namespace op {

// Larger binaries are not copied into the session.
inline constexpr uint64_t kMaxKeptImageBytes = uint64_t{512} << 20;

// A mapped file, held open so that it can be read whatever happens to its path; or a binary that is
// no file of its own, such as the vdso.
// The collecting thread owns it, but for note_sampled() and keep_if_needed().
class LiveBinary final : public Binary {
 public:
  // With an empty `fd` it gets an identity that no file has, so no report takes names from one.
  LiveBinary(std::string path, UniqueFd fd, ImageKind kind = ImageKind::file);
  static std::shared_ptr<LiveBinary> own_vdso();
  // One that could only be read from a process's memory.
  static std::shared_ptr<LiveBinary> loaded_copy(std::string path, std::string bytes);
  // The binary that lies at `start` of this file, by the name "PATH@0xSTART".
  std::shared_ptr<LiveBinary> member(FileOffset start, uint64_t size) const;

  const Image& identify() override;
  UnwindTable* unwind_table() override;
  const ElfFile* elf() override {
    identify();
    return elf_.get();
  }
  std::string read(FileOffset offset, size_t size) override;
  FileOffset start_in_file() const override { return member_start_; }

  bool is_identified() const { return identified_; }
  bool is_loaded_copy() const { return is_loaded_copy_; }
  // For a member: whether this offset of the whole file is in it.
  bool holds(FileOffset offset) const { return offset - member_start_ < member_size_; }
  int fd() const { return elf_ && !fd_ ? elf_->fd() : fd_.get(); }
  // It may not be what ran, so from now on it has an identity that no file has.
  void disown();

  // False once the file has been touched in any way since it was opened.
  bool is_untouched() const;
  // Finds its identity now and closes it, which gives up its stacks and its copy.
  void let_go();

  void note_sampled(uint64_t sink_number) override { sampled_in_ = sink_number; }
  void keep_if_needed(ProfileSink& sink, uint64_t sink_number) override;

 private:
  bool has_same_contents() const;
  bool is_at_its_path() const;
  void keep_if_own_build(ProfileSink& sink, uint64_t sink_number);

  UniqueFd fd_;
  struct stat opened_ {};
  bool identified_ = false;
  bool is_loaded_copy_ = false;
  FileOffset member_start_;
  uint64_t member_size_ = 0;  // 0 for a whole file
  std::optional<Image> disowned_;
  std::unique_ptr<ElfFile> elf_;
  std::unique_ptr<UnwindTable> unwind_table_;

  uint64_t sampled_in_ = 0;
  uint64_t kept_in_ = 0;
  uint64_t own_build_kept_in_ = 0;
};

}  // namespace op
