#pragma once

#include <sys/stat.h>

#include <memory>
#include <string>

#include "daemon/collect/binary.h"
#include "daemon/unwind/unwind_table.h"
#include "libop/session/profile_sink.h"

namespace op {

// Larger binaries are not copied into the session.
inline constexpr uint64_t kMaxKeptImageBytes = uint64_t{512} << 20;

// A mapped file, held open so that it can be read whatever happens to its path; or the vdso.
// The collecting thread owns it, but for keep_if_needed().
class LiveBinary final : public Binary {
 public:
  // With an empty `fd` it gets an identity that no file has, so no report takes names from one.
  LiveBinary(std::string path, UniqueFd fd, ImageKind kind = ImageKind::file);
  static std::shared_ptr<LiveBinary> own_vdso();

  const Image& identify() override;
  UnwindTable* unwind_table() override;
  bool is_identified() const { return identified_; }

  // False once the file has been touched in any way since it was opened.
  bool is_untouched() const;
  // Finds its identity now and closes it, which gives up its stacks and its copy.
  void let_go();

  void note_sampled(uint64_t sink_number) override { sampled_in_ = sink_number; }
  void keep_if_needed(ProfileSink& sink, uint64_t sink_number) override;

 private:
  int fd() const { return elf_ ? elf_->fd() : fd_.get(); }
  bool has_same_contents() const;
  bool is_at_its_path() const;

  UniqueFd fd_;
  struct stat opened_ {};
  bool identified_ = false;
  std::string vdso_bytes_;
  std::unique_ptr<ElfFile> elf_;
  std::unique_ptr<UnwindTable> unwind_table_;

  uint64_t sampled_in_ = 0;
  uint64_t kept_in_ = 0;
};

}  // namespace op
