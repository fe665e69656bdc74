#include "libop/session/format/chunk_encoder.h"

#include <session.pb.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "libop/session/format/envelope.h"

namespace op {
namespace {

// Counts plus stacks. It bounds the memory that writing, compacting and reading a chunk take.
constexpr size_t kRowsPerChunk = 300'000;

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

int64_t step_to(uint64_t value, uint64_t& previous) {
  return static_cast<int64_t>(value - std::exchange(previous, value));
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
      stacks_(profile.stacks.size()),
      contexts_(profile.contexts.size()) {}

std::string ChunkEncoder::encode_some(std::span<const Count>& counts) {
  for (Subset* subset : {&images_, &frames_, &stacks_, &contexts_}) subset->clear();
  size_t taken = 0;
  for (; taken < counts.size() && taken + stacks_.ids().size() < kRowsPerChunk; ++taken) {
    contexts_.add(counts[taken].context);
    add_stack(counts[taken].stack);
  }
  stored::Chunk chunk;
  write_counts(counts.first(taken), chunk);
  write_frames(chunk);
  write_stacks(chunk);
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
  for (; !is_root(stack) && !stacks_.has(stack); stack = profile_.stacks[stack].parent) {
    path_.push_back(stack);
  }
  for (; !path_.empty(); path_.pop_back()) {
    stacks_.add(path_.back());
    frames_.add(profile_.stacks[path_.back()].frame);
  }
}

void ChunkEncoder::write_counts(std::span<const Count> counts, stored::Chunk& chunk) const {
  uint64_t unit_ns = 0;
  for (const Count& count : counts) {
    if (unit_ns != 0 && count.begin_ns % unit_ns == 0 && count.span_ns % unit_ns == 0) continue;
    unit_ns = std::gcd(unit_ns, std::gcd(count.begin_ns, count.span_ns));
  }
  unit_ns = std::max<uint64_t>(unit_ns, 1);
  chunk.set_time_unit_ns(unit_ns);

  uint64_t stack = 0;
  uint64_t begin = 0;
  for (const Count& count : counts) {
    const uint64_t period = count.samples == 0 ? 0 : count.weight / count.samples;
    chunk.add_count_event(count.metric);
    chunk.add_count_context(contexts_.number(count.context));
    chunk.add_count_stack_step(step_to(stacks_.number(count.stack), stack));
    chunk.add_count_begin_step(step_to(count.begin_ns / unit_ns, begin));
    chunk.add_count_span(count.span_ns / unit_ns);
    chunk.add_count_samples(count.samples);
    chunk.add_count_period(period);
    chunk.add_count_extra_weight(count.weight - period * count.samples);
  }
}

void ChunkEncoder::write_frames(stored::Chunk& chunk) {
  frames_.sort_by([&](FrameId id) {
    return std::pair(profile_.frames[id].image, profile_.frames[id].offset.value);
  });
  uint64_t offset = 0;
  for (const FrameId id : frames_.ids()) {
    const Frame& frame = profile_.frames[id];
    chunk.add_frame_image(images_.add(frame.image));
    chunk.add_frame_offset_step(step_to(frame.offset.value, offset));
    chunk.add_frame_is_return_address(frame.is_return_address);
  }
}

void ChunkEncoder::write_stacks(stored::Chunk& chunk) const {
  for (const StackId id : stacks_.ids()) {
    const Stack& stack = profile_.stacks[id];
    chunk.add_stack_parent(is_root(stack.parent)
                               ? kStackRoot - stack.parent
                               : stacks_.number(id) - stacks_.number(stack.parent) + 1);
    chunk.add_stack_frame(frames_.number(stack.frame));
  }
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
