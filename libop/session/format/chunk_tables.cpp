#include "libop/session/format/chunk_tables.h"

#include <session.pb.h>

#include <algorithm>

#include "libop/session/format/column.h"
#include "libop/session/reading/interpreter_frames.h"

namespace op {
namespace {

class TableLoader {
 public:
  TableLoader(const stored::Tables& from, std::vector<uint64_t>& column, Profile& profile)
      : from_(from), column_(column), profile_(profile) {}

  bool sound() const { return sound_; }

  void load_frames() {
    std::vector<Frame>& frames = profile_.frames;
    frames.resize(from_.frames());
    read(frames, load_column, from_.frame_image(), profile_.images.size(),
         [](Frame& frame, uint64_t image) { frame.image = image; });
    read(frames, load_steps, from_.frame_offset(), kAnyValue,
         [](Frame& frame, uint64_t offset) { frame.offset = FileOffset(offset); });
    read(frames, load_column, from_.frame_is_return_address(), 2,
         [](Frame& frame, uint64_t flag) { frame.is_return_address = flag != 0; });
  }

  // Until its stack is known, a count holds its frame in that place.
  void load_counts(size_t metric_count) {
    std::vector<Count>& counts = profile_.counts;
    counts.resize(from_.counts());
    read(counts, load_column, from_.count_metric(), metric_count,
         [](Count& count, uint64_t metric) { count.metric = metric; });
    read(counts, load_column, from_.count_context(), profile_.contexts.size(),
         [](Count& count, uint64_t context) { count.context = context; });
    read(counts, load_steps, from_.count_frame(), profile_.frames.size(),
         [](Count& count, uint64_t frame) { count.stack = frame; });
    read(counts, load_column, from_.count_samples(), kAnyValue,
         [](Count& count, uint64_t samples) { count.samples = samples; });
    read(counts, load_column, from_.count_period(), kAnyValue,
         [](Count& count, uint64_t period) { count.weight = count.samples * period; });
    if (from_.count_extra_weight().ByteSizeLong() == 0) return;
    read(counts, load_column, from_.count_extra_weight(), kAnyValue,
         [](Count& count, uint64_t extra) { count.weight += extra; });
  }

  void load_times() {
    const uint64_t unit_ns = from_.time_unit_ns();
    read(profile_.counts, load_steps, from_.count_begin(), kAnyValue,
         [&](Count& count, uint64_t begin) { count.begin_ns = begin * unit_ns; });
    read(profile_.counts, load_column, from_.count_span(), kAnyValue,
         [&](Count& count, uint64_t span) { count.span_ns = span * unit_ns; });
  }

  void make_each_frame_a_stack() {
    profile_.stacks.resize(profile_.frames.size());
    for (FrameId id = 0; id < profile_.frames.size(); ++id) profile_.stacks[id].frame = id;
  }

  void load_callers() {
    std::vector<Stack>& stacks = profile_.stacks;
    stacks.resize(from_.callers());
    read(stacks, load_column, from_.caller_frame(), profile_.frames.size(),
         [](Stack& stack, uint64_t frame) { stack.frame = frame; });
    std::vector<uint16_t> depths;
    depths.reserve(stacks.size());
    read(stacks, load_column, from_.caller_parent(), kAnyValue, [&](Stack& stack, uint64_t code) {
      const size_t row = depths.size();
      sound_ = sound_ && code <= row + 1;
      stack.parent = !sound_ ? kStackRoot : code < 2 ? kStackRoot - code : row - (code - 1);
      depths.push_back(is_root(stack.parent) ? 1 : depths[stack.parent] + 1);
      sound_ = sound_ && depths.back() < kMaxStoredDepth;
    });
    read(profile_.counts, load_steps, from_.count_caller(), stacks.size() + 2,
         [&](Count& count, uint64_t code) {
           const Stack stack{static_cast<StackId>(code < 2 ? kStackRoot - code : code - 2),
                             count.stack};
           if (stacks.empty() || stacks.back() != stack) stacks.push_back(stack);
           count.stack = stacks.size() - 1;
         });
  }

 private:
  static constexpr uint64_t kAnyValue = UINT64_MAX;

  template <typename Row, typename Load, typename Put>
  void read(std::vector<Row>& rows, Load load, const stored::Column& column, uint64_t limit,
            Put put) {
    if (column_.size() < rows.size()) column_.resize(rows.size());
    const std::span<uint64_t> values(column_.data(), rows.size());
    sound_ = sound_ && load(column, values);
    if (!sound_) return;
    uint64_t most = 0;
    for (size_t row = 0; row < values.size(); ++row) {
      most = std::max(most, values[row]);
      put(rows[row], values[row]);
    }
    sound_ = sound_ && (most < limit || limit == kAnyValue || values.empty());
  }

  const stored::Tables& from_;
  std::vector<uint64_t>& column_;
  Profile& profile_;
  bool sound_ = true;
};

}  // namespace

bool load_tables(const stored::Tables& from, size_t metric_count, const ReadPlan& plan,
                 std::vector<uint64_t>& column, Profile& profile) {
  if (std::max({from.frames(), from.callers(), from.counts()}) > kMaxStoredRows) return false;
  TableLoader loader(from, column, profile);
  loader.load_frames();
  loader.load_counts(metric_count);
  if (plan.looks_at_time()) loader.load_times();
  if (plan.callers || (!plan.interpreter_frames && has_scripts(profile))) {
    loader.load_callers();
  } else {
    loader.make_each_frame_a_stack();
  }
  return loader.sound();
}

}  // namespace op
