#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "libop/base/addresses.h"

namespace op {

// Indexes into the tables of one Profile; a MetricId indexes SessionInfo::metrics.
using ImageId = uint32_t;
using FrameId = uint32_t;
using StackId = uint32_t;
using ContextId = uint32_t;
using MetricId = uint32_t;

// The numbers are stored. Each comment gives the image's path and what its offsets count from.
// image_traits.h says how each kind behaves.
enum class ImageKind : uint8_t {
  file = 0,       // its absolute path; the start of the file
  kernel = 1,     // "/proc/kallsyms", "/no-vmlinux" or a vmlinux; _text
  module = 2,     // "/NAME" as /proc/modules has it; its load address
  vdso = 3,       // "[vdso]"; the start of the mapping
  anonymous = 4,  // "anon (tgid:PID range:0xSTART-0xEND)"; START
  jit = 5,        // "PID.jo"; a made-up space in which each piece of code has its own range
  unknown = 6,    // "[unknown]", for addresses that no mapping covers; offsets are 0
  task = 7,       // the name of a task without an executable; only ever an application
  unsampled = 8,  // "[unsampled]" or "[probes]", CPU time that no sample fell in; offsets are 0
  guest = 9,      // "[guest]", time in a KVM guest; offsets are 0
  script = 10,    // an interpreted source file; a made-up space in which each line is a byte
};

// Tells one build of a file from another.
struct ImageIdentity {
  std::string build_id;  // raw bytes
  uint64_t size = 0;     // of a file without a build ID
  // Of such a file's bytes. Beside a build ID it is that of the function names, or 0.
  uint64_t content_hash = 0;
  uint64_t inode = 0;    // imported recordings that have nothing better
  uint64_t mtime_s = 0;  // legacy sessions

  bool operator==(const ImageIdentity&) const = default;
};

struct SavedLine {
  uint32_t offset = 0;  // from the start of the symbol; the line holds until the next one
  uint32_t line = 0;
  std::string file;

  bool operator==(const SavedLine&) const = default;
};

// A name that will not exist when the report is made: the kernel's, a module's or a JIT's.
struct SavedSymbol {
  FileOffset offset;
  uint64_t size = 0;
  std::string name;
  RuntimeAddress address;        // where JIT code ran; the first line of a script's function
  std::string code;              // JIT only: its bytes, if known
  std::vector<SavedLine> lines;  // JIT only

  bool operator==(const SavedSymbol&) const = default;
};

// Executable memory that holds no binary. Its image's offsets count from `start`.
struct AnonymousRegion {
  int32_t pid = 0;  // of the process that mapped it; its children share the image
  RuntimeAddress start;
  RuntimeAddress end;

  bool operator==(const AnonymousRegion&) const = default;
};

// Two images are the same if their kind, path and identity are.
struct Image {
  ImageKind kind = ImageKind::file;
  std::string path;
  ImageIdentity identity;
  std::vector<SavedSymbol> symbols;       // those that were hit, by ascending offset
  std::optional<AnonymousRegion> region;  // anonymous images only
  bool is_interpreter = false;            // it runs the frames of scripts

  bool operator==(const Image&) const = default;
};

struct Frame {
  ImageId image = 0;
  FileOffset offset;
  // The call lies just before a return address, and may be the last thing in its function.
  bool is_return_address = false;

  FileOffset lookup_offset() const { return offset - (is_return_address ? 1 : 0); }
  bool operator==(const Frame&) const = default;
};

// The two parents that end a stack.
inline constexpr StackId kStackRoot = 0xffffffff;
inline constexpr StackId kTruncatedRoot = 0xfffffffe;  // the callers above are not known
constexpr bool is_root(StackId stack) {
  return stack >= kTruncatedRoot;
}

// A frame and, through its parent, its callers. A parent always has a lower index. A flat profile
// has stacks of one frame under kStackRoot.
struct Stack {
  StackId parent = kStackRoot;
  FrameId frame = 0;

  bool operator==(const Stack&) const = default;
};

// For a pid, tid, CPU or run that was not recorded, or that was merged.
inline constexpr int32_t kMerged = -1;

// The first alternative is no value: not recorded, or merged.
using DimensionValue = std::variant<std::monostate, int64_t, std::string>;

// The value of a dimension that the session declares.
struct Label {
  std::string tag;
  DimensionValue value;

  bool operator==(const Label&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Label& label) {
    return Hash::combine(std::move(hash), label.tag, label.value);
  }
};

// Who ran a stack, and where. dimension.h has the table of these fields.
struct Context {
  ImageId application = 0;
  int32_t pid = kMerged;
  int32_t tid = kMerged;
  int32_t cpu = kMerged;
  std::string thread_name;
  int32_t run = kMerged;      // from 1, in SessionInfo::runs; the writer sets it
  std::vector<Label> labels;  // by ascending tag

  bool operator==(const Context&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Context& context) {
    return Hash::combine(std::move(hash), context.application, context.pid, context.tid,
                         context.cpu, context.thread_name, context.run, context.labels);
  }
};

// Nanoseconds since the Unix epoch; the end is exclusive.
struct Interval {
  uint64_t begin_ns = 0;
  uint64_t end_ns = 0;

  // Meeting at an end is enough.
  bool touches(Interval other) const {
    return begin_ns <= other.end_ns && other.begin_ns <= end_ns;
  }
};

struct Count {
  MetricId metric = 0;
  StackId stack = 0;  // never a root
  ContextId context = 0;
  uint64_t begin_ns = 0;  // the time bucket, since the Unix epoch; 0 and 0 in legacy sessions
  uint64_t span_ns = 0;
  uint64_t samples = 0;
  uint64_t weight = 0;  // the sum of their periods, in the metric's unit

  Interval bucket() const { return {begin_ns, begin_ns + span_ns}; }
  void widen_bucket(uint64_t to_ns) {
    if (span_ns >= to_ns) return;
    begin_ns -= begin_ns % to_ns;
    span_ns = to_ns;
  }
  bool operator==(const Count&) const = default;
};

// Legacy sessions kept calls instead of stacks.
struct Arc {
  MetricId metric = 0;
  ContextId context = 0;
  FrameId caller = 0;
  FrameId callee = 0;
  uint64_t samples = 0;

  bool operator==(const Arc&) const = default;
};

// Self-contained tables: a whole session, or the part that one flush adds.
struct Profile {
  std::vector<Image> images;
  std::vector<Frame> frames;
  std::vector<Stack> stacks;
  std::vector<Context> contexts;
  std::vector<Count> counts;  // rows with the same key may repeat, and then add up
  std::vector<Arc> arcs;
};

uint64_t total_samples(const Profile& profile);

// The saved symbol that covers `offset`, or null.
const SavedSymbol* find_saved_symbol(const Image& image, FileOffset offset);

}  // namespace op
