#include "libop/session/format/chunk_encoder.h"

#include <session.pb.h>

#include <algorithm>
#include <numeric>

#include "libop/session/format/column.h"
#include "libop/session/format/envelope.h"

namespace op {
namespace {

// Counts plus callers. It bounds the memory that writing, compacting and reading a chunk take.
constexpr size_t kRowsPerChunk = 200'000;

void store_symbol(const SavedSymbol& symbol, stored::Symbol* to) {
  to->set_offset(symbol.offset.value);
  to->set_size(symbol.size);
  to->set_name(symbol.name);
  to->set_address(symbol.address.value);
  to->set_code(symbol.code);
  for (const SavedLine& line : symbol.lines) {
    stored::Line* entry = to->add_lines();
    entry->set_offset(line.offset);
    entry->set_line(line.line);
    entry->set_file(line.file);
  }
}

void store_label(const Label& label, stored::Label* to) {
  to->set_tag(label.tag);
  if (const auto* number = std::get_if<int64_t>(&label.value)) to->set_number(*number);
  if (const auto* text = std::get_if<std::string>(&label.value)) to->set_text(*text);
}

// The rows of a chunk are bounded, but not the code and lines that their JIT symbols bring.
bool is_too_large_to_read(const stored::Chunk& chunk, size_t payload_bytes) {
  constexpr int kLinesPerChunk = 500'000;
  int64_t lines = 0;
  for (const stored::Image& image : chunk.images()) {
    for (const stored::Symbol& symbol : image.symbols()) lines += symbol.lines_size();
  }
  return lines > kLinesPerChunk || payload_bytes > kMaxPayloadBytes;
}

// The longest time that divides the start and the span of every bucket.
uint64_t time_unit_of(std::span<const Count> counts) {
  uint64_t unit_ns = 0;
  for (const Count& count : counts) {
    if (unit_ns != 0 && count.begin_ns % unit_ns == 0 && count.span_ns % unit_ns == 0) continue;
    unit_ns = std::gcd(unit_ns, std::gcd(count.begin_ns, count.span_ns));
  }
  return std::max<uint64_t>(unit_ns, 1);
}

}  // namespace

uint32_t ChunkEncoder::Subset::add(uint32_t id) {
  if (!has(id)) {
    numbers_[id] = static_cast<uint32_t>(ids_.size());
    ids_.push_back(id);
  }
  return numbers_[id];
}

template <typename Key>
void ChunkEncoder::Subset::sort_by(Key key) {
  // Looking each key up once spares the sort a cache miss for every comparison.
  std::vector<std::pair<std::invoke_result_t<Key, uint32_t>, uint32_t>> keyed;
  keyed.reserve(ids_.size());
  for (const uint32_t id : ids_) keyed.emplace_back(key(id), id);
  std::sort(keyed.begin(), keyed.end());
  for (uint32_t number = 0; number < ids_.size(); ++number) {
    ids_[number] = keyed[number].second;
    numbers_[ids_[number]] = number;
  }
}

void ChunkEncoder::Subset::clear() {
  for (const uint32_t id : ids_) numbers_[id] = kUnused;
  ids_.clear();
}

ChunkEncoder::ChunkEncoder(const Profile& profile, int32_t run)
    : profile_(profile),
      run_(run),
      images_(profile.images.size()),
      frames_(profile.frames.size()),
      callers_(profile.stacks.size()),
      contexts_(profile.contexts.size()) {}

std::string ChunkEncoder::encode_some(std::span<const Count>& counts) {
  for (Subset* subset : {&images_, &frames_, &callers_, &contexts_}) subset->clear();
  size_t taken = 0;
  for (; taken < counts.size() && taken + callers_.ids().size() < kRowsPerChunk; ++taken) {
    contexts_.add(counts[taken].context);
    add_stack(counts[taken].stack);
  }
  stored::Chunk chunk;
  write_frames(*chunk.mutable_tables());
  write_callers(*chunk.mutable_tables());
  write_counts(in_frame_order(counts.first(taken)), *chunk.mutable_tables());
  write_contexts(chunk);
  write_images(chunk);
  std::string payload = chunk.SerializeAsString();
  if (taken > 1 && is_too_large_to_read(chunk, payload.size())) {
    std::span<const Count> half = counts.first(taken / 2);
    payload = encode_some(half);
    taken = taken / 2 - half.size();
  }
  counts = counts.subspan(taken);
  return payload;
}

void ChunkEncoder::add_stack(StackId stack) {
  frames_.add(profile_.stacks[stack].frame);
  for (stack = profile_.stacks[stack].parent; !is_root(stack) && !callers_.has(stack);
       stack = profile_.stacks[stack].parent) {
    path_.push_back(stack);
  }
  for (; !path_.empty(); path_.pop_back()) {
    callers_.add(path_.back());
    frames_.add(profile_.stacks[path_.back()].frame);
  }
}

template <typename Rows, typename ValueOf>
std::span<uint64_t> ChunkEncoder::column(const Rows& rows, ValueOf value_of) {
  column_.resize(rows.size());
  std::transform(rows.begin(), rows.end(), column_.begin(), value_of);
  return column_;
}

void ChunkEncoder::write_frames(stored::Tables& to) {
  const std::vector<Frame>& frames = profile_.frames;
  frames_.sort_by([&](FrameId id) { return std::pair(frames[id].image, frames[id].offset.value); });
  const std::vector<FrameId>& ids = frames_.ids();
  to.set_frames(ids.size());
  store_column(column(ids, [&](FrameId id) { return images_.add(frames[id].image); }),
               to.mutable_frame_image());
  store_steps(column(ids, [&](FrameId id) { return frames[id].offset.value; }),
              to.mutable_frame_offset());
  store_column(column(ids, [&](FrameId id) { return frames[id].is_return_address; }),
               to.mutable_frame_is_return_address());
}

void ChunkEncoder::write_callers(stored::Tables& to) {
  const std::vector<Stack>& stacks = profile_.stacks;
  const auto parent_code = [&](StackId id) {
    const StackId parent = stacks[id].parent;
    return is_root(parent) ? kStackRoot - parent
                           : callers_.number(id) - callers_.number(parent) + 1;
  };
  const std::vector<StackId>& ids = callers_.ids();
  to.set_callers(ids.size());
  store_column(column(ids, parent_code), to.mutable_caller_parent());
  store_column(column(ids, [&](StackId id) { return frames_.number(stacks[id].frame); }),
               to.mutable_caller_frame());
}

// A reader then goes through its tables in step, which is far kinder to the CPU's caches.
std::vector<Count> ChunkEncoder::in_frame_order(std::span<const Count> counts) const {
  std::vector<uint32_t> places(frames_.ids().size() + 1);
  for (const Count& count : counts) ++places[frame_of(count) + 1];
  std::partial_sum(places.begin(), places.end(), places.begin());
  std::vector<Count> sorted(counts.size());
  for (const Count& count : counts) sorted[places[frame_of(count)]++] = count;
  return sorted;
}

void ChunkEncoder::write_counts(std::span<const Count> counts, stored::Tables& to) {
  const auto caller_code = [&](const Count& count) {
    const StackId caller = profile_.stacks[count.stack].parent;
    return is_root(caller) ? kStackRoot - caller : callers_.number(caller) + 2;
  };
  const auto period = [](const Count& count) {
    return count.samples <= 1 ? count.weight * count.samples : count.weight / count.samples;
  };
  const auto write = [&](auto store, stored::Column* place, auto value_of) {
    store(column(counts, value_of), place);
  };
  const uint64_t unit_ns = time_unit_of(counts);
  to.set_counts(counts.size());
  to.set_time_unit_ns(unit_ns);
  write(store_column, to.mutable_count_metric(), [](const Count& count) { return count.metric; });
  write(store_column, to.mutable_count_context(),
        [&](const Count& count) { return contexts_.number(count.context); });
  write(store_steps, to.mutable_count_frame(), [&](const Count& count) { return frame_of(count); });
  write(store_steps, to.mutable_count_caller(), caller_code);
  write(store_steps, to.mutable_count_begin(),
        [&](const Count& count) { return count.begin_ns / unit_ns; });
  write(store_column, to.mutable_count_span(),
        [&](const Count& count) { return count.span_ns == unit_ns ? 1 : count.span_ns / unit_ns; });
  write(store_column, to.mutable_count_samples(), [](const Count& count) { return count.samples; });
  write(store_column, to.mutable_count_period(), period);
  write(store_column, to.mutable_count_extra_weight(),
        [&](const Count& count) { return count.weight - period(count) * count.samples; });
}

void ChunkEncoder::write_contexts(stored::Chunk& chunk) {
  for (const ContextId id : contexts_.ids()) {
    const Context& context = profile_.contexts[id];
    stored::Context* to = chunk.add_contexts();
    to->set_application(images_.add(context.application));
    to->set_pid(context.pid);
    to->set_tid(context.tid);
    to->set_cpu(context.cpu);
    to->set_thread_name(context.thread_name);
    to->set_run(std::max(context.run != kMerged ? context.run : run_, 0));
    for (const Label& label : context.labels) store_label(label, to->add_labels());
  }
}

void ChunkEncoder::write_images(stored::Chunk& chunk) const {
  std::vector<std::vector<const SavedSymbol*>> hit(images_.ids().size());
  for (const FrameId id : frames_.ids()) {
    const Frame& frame = profile_.frames[id];
    const SavedSymbol* symbol =
        find_saved_symbol(profile_.images[frame.image], frame.lookup_offset());
    if (symbol != nullptr) hit[images_.number(frame.image)].push_back(symbol);
  }
  for (const ImageId id : images_.ids()) {
    const Image& image = profile_.images[id];
    stored::Image* to = chunk.add_images();
    to->set_kind(static_cast<uint32_t>(image.kind));
    to->set_path(image.path);
    to->set_build_id(image.identity.build_id);
    to->set_size(image.identity.size);
    to->set_content_hash(image.identity.content_hash);
    to->set_inode(image.identity.inode);
    to->set_mtime_s(image.identity.mtime_s);
    to->set_is_interpreter(image.is_interpreter);
    if (image.region) {
      to->mutable_region()->set_pid(image.region->pid);
      to->mutable_region()->set_start(image.region->start.value);
      to->mutable_region()->set_end(image.region->end.value);
    }
    std::vector<const SavedSymbol*>& symbols = hit[images_.number(id)];
    std::sort(symbols.begin(), symbols.end());
    symbols.erase(std::unique(symbols.begin(), symbols.end()), symbols.end());
    for (const SavedSymbol* symbol : symbols) store_symbol(*symbol, to->add_symbols());
  }
}

}  // namespace op
