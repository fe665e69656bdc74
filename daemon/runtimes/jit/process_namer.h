#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <memory>
#include <vector>

#include "daemon/collect/batch.h"
#include "daemon/runtimes/jit/anonymous_frames.h"
#include "daemon/runtimes/jit/jit_symbols.h"

namespace op {

// ProfileSink::rewrite
using RewriteStored = std::function<void(const Image&, const std::function<void(Profile&)>&)>;

struct NamingPass {
  int64_t clock_offset_ns = 0;  // as in Batch
  uint64_t bucket_ns = 1;
  JitSymbols::Settings symbols;
  RewriteStored rewrite;  // may be empty
  Notify refuse;
};

// Names the anonymous frames of one process. It keeps nothing of the process's files between
// passes, only the addresses that are stored without a name.
class ProcessNamer {
 public:
  explicit ProcessNamer(JitProcess process)
      : process_(std::make_shared<JitProcess>(std::move(process))) {}

  JitProcess& process() { return *process_; }
  // Lets the files of `forebear` name what this process has from it. Call it for the nearest first.
  void inherit(const ProcessNamer& forebear, JitInheritance inheritance);
  // Whether the hit can be this process's, and not that of an earlier one with its pid.
  bool owns(const AnonymousHit& hit) const;

  // Call it for each of the process's hits in a batch, and then name() or postpone().
  void note(const Profile& profile, const AnonymousHit& hit);
  // Names what was noted in `batch`, and then what is stored. Gives false if it read no file.
  bool name(Batch& batch, const NamingPass& pass);
  // Leaves what was noted to a later pass.
  void postpone();

  bool has_work() const { return !noted_.empty() || !unnamed_.empty(); }
  // For when the stored samples are gone, or their times can no longer be compared.
  void forget_stored();

 private:
  struct Span {
    uint64_t begin_ns;
    uint64_t end_ns;
  };
  struct Bequest {
    std::shared_ptr<const JitProcess> from;
    JitInheritance inheritance;
  };
  using Spans = absl::flat_hash_map<RuntimeAddress, Span>;

  static void extend(Spans& spans, RuntimeAddress address, Span span);
  std::vector<JitFile> open_files(const NamingPass& pass) const;
  void name_frames(Profile& profile, JitSymbols& symbols, const NamingPass& pass,
                   Spans& left) const;
  void name_stored(JitSymbols& symbols, const NamingPass& pass);

  std::shared_ptr<JitProcess> process_;  // its children need it after it has gone
  std::vector<Bequest> bequests_;
  std::vector<Image> applications_;
  Spans noted_;
  Spans unnamed_;
  uint64_t first_hit_ns_ = kEndOfTime;  // of those that may still be named
  uint64_t files_seen_ = 0;             // a hash of their sizes and times, as of the last pass
  uint64_t overlaps_reported_ = 0;
};

}  // namespace op
