#pragma once

#include <memory>
#include <string>
#include <vector>

#include "daemon/collect/processes/binary.h"
#include "daemon/record/perf_data/header.h"
#include "daemon/record/perf_data/recorded_kernel.h"
#include "daemon/unwind/unwind_table.h"
#include "libop/perf/records.h"
#include "libop/session/writing/profile_sink.h"

namespace op {

// Where the binaries of a recording may be on this machine.
struct RecordedBinarySearch {
  Path root;
  std::vector<Path> image_paths;
  Path build_id_cache;       // perf's, ~/.debug
  uint64_t recorded_ns = 0;  // if known: a file modified later is not the one that ran
};

// A file or vdso that a recording names. It is tied to a local file by its build ID or, where the
// recording has none, by its inode or by the user's word (--root and --image-path).
class RecordedBinary final : public Binary {
 public:
  // All must outlive it.
  struct Recording {
    const PerfDataHeader& header;
    RecordedKernel& kernel;
    const RecordedBinarySearch& search;
  };

  RecordedBinary(const MappingRecord& mapping, const Recording& recording);

  const Image& identify() override;
  UnwindTable* unwind_table() override;

  // From now on it does not go by the build ID that perf lists for its path, so identify() may
  // give another answer.
  void doubt_listed_build_id();

  // Gives the session a copy, once, if reports will not find the file at its recorded path.
  void keep_if_needed(ProfileSink& sink, uint64_t sink_number) override;
  // Whether a stack could not be unwound for want of the file.
  bool was_missed() const { return missed_; }

 private:
  std::string listed_build_id() const;
  bool was_replaced_while_recording() const;
  std::unique_ptr<ElfFile> find_file();
  std::unique_ptr<ElfFile> find_by_build_id();
  std::unique_ptr<ElfFile> find_without_build_id();
  std::unique_ptr<ElfFile> open_candidate(const Path& path);
  bool is_vdso() const { return traits().lookup == ImageTraits::Lookup::vdso; }
  bool is_the_mapped_inode(const ElfFile& file) const;
  std::vector<Path> places_given() const;

  Recording recording_;
  std::string recorded_path_;  // with any " (deleted)"
  FileId recorded_file_;
  bool is_64_bit_;
  bool has_own_build_id_;  // from its mapping
  bool list_is_doubted_ = false;
  bool identified_ = false;
  bool missed_ = false;
  bool kept_ = false;
  Path found_at_;
  std::unique_ptr<ElfFile> file_;  // stays open only for unwinding, since descriptors are few
  std::unique_ptr<UnwindTable> unwind_table_;
};

}  // namespace op
