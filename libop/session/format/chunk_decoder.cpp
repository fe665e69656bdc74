#include "libop/session/format/chunk_decoder.h"

#include <session.pb.h>

#include <algorithm>

#include "libop/session/format/bounded_message.h"
#include "libop/session/image_traits.h"

namespace op {
namespace {

template <typename... Columns>
bool all_have_size(int rows, const Columns&... columns) {
  return ((columns.size() == rows) && ...);
}

SavedSymbol load_symbol(const stored::Symbol& from) {
  SavedSymbol symbol = {FileOffset(from.offset()),      from.size(), from.name(),
                        RuntimeAddress(from.address()), from.code(), {}};
  for (const stored::Line& line : from.lines()) {
    symbol.lines.push_back({line.offset(), line.line(), line.file()});
  }
  return symbol;
}

std::optional<AnonymousRegion> load_region(const stored::Image& image) {
  if (!image.has_region()) return region_in_path(image.path());
  const stored::Region& from = image.region();
  return AnonymousRegion{from.pid(), RuntimeAddress(from.start()), RuntimeAddress(from.end())};
}

bool load_images(const stored::Chunk& chunk, Profile& profile) {
  for (const stored::Image& from : chunk.images()) {
    const std::optional<ImageKind> kind = image_kind_numbered(from.kind());
    if (!kind) return false;
    Image& image = profile.images.emplace_back();
    image.kind = *kind;
    image.path = from.path();
    image.identity = {from.build_id(), from.size(), from.content_hash(), from.inode(),
                      from.mtime_s()};
    if (image.kind == ImageKind::anonymous) image.region = load_region(from);
    for (const stored::Symbol& symbol : from.symbols())
      image.symbols.push_back(load_symbol(symbol));
    if (!std::ranges::is_sorted(image.symbols, {}, &SavedSymbol::offset)) return false;
  }
  return true;
}

bool load_contexts(const stored::Chunk& chunk, Profile& profile) {
  for (const stored::Context& from : chunk.contexts()) {
    if (from.application() >= profile.images.size()) return false;
    const auto run = static_cast<int32_t>(from.run());
    Context context{from.application(), from.pid(),         from.tid(),
                    from.cpu(),         from.thread_name(), run > 0 ? run : kMerged};
    for (const stored::Label& label : from.labels()) {
      if (label.has_number()) context.labels.push_back({label.tag(), label.number()});
      if (label.has_text()) context.labels.push_back({label.tag(), label.text()});
    }
    profile.contexts.push_back(std::move(context));
  }
  return true;
}

bool load_frames(const stored::Chunk& chunk, Profile& profile) {
  const int rows = chunk.frame_image_size();
  if (!all_have_size(rows, chunk.frame_offset_step(), chunk.frame_is_return_address()))
    return false;
  profile.frames.reserve(rows);
  FileOffset offset;
  for (int row = 0; row < rows; ++row) {
    if (chunk.frame_image(row) >= profile.images.size()) return false;
    offset = offset + static_cast<uint64_t>(chunk.frame_offset_step(row));
    profile.frames.push_back({chunk.frame_image(row), offset, chunk.frame_is_return_address(row)});
  }
  return true;
}

bool load_stacks(const stored::Chunk& chunk, Profile& profile) {
  const int rows = chunk.stack_parent_size();
  if (!all_have_size(rows, chunk.stack_frame())) return false;
  profile.stacks.reserve(rows);
  std::vector<uint16_t> depths(rows, 1);
  for (int row = 0; row < rows; ++row) {
    const uint32_t code = chunk.stack_parent(row);
    if (code > row + 1U || chunk.stack_frame(row) >= profile.frames.size()) return false;
    const StackId parent = code < 2 ? kStackRoot - code : row - (code - 1);
    if (!is_root(parent)) depths[row] = depths[parent] + 1;
    if (depths[row] > kMaxStoredDepth) return false;
    profile.stacks.push_back({parent, chunk.stack_frame(row)});
  }
  return true;
}

bool load_counts(const stored::Chunk& chunk, size_t event_count, Profile& profile) {
  const int rows = chunk.count_event_size();
  if (!all_have_size(rows, chunk.count_context(), chunk.count_stack_step(),
                     chunk.count_begin_step(), chunk.count_span(), chunk.count_samples(),
                     chunk.count_period(), chunk.count_extra_weight())) {
    return false;
  }
  profile.counts.reserve(rows);
  uint64_t stack = 0;
  uint64_t begin = 0;
  for (int row = 0; row < rows; ++row) {
    stack += static_cast<uint64_t>(chunk.count_stack_step(row));
    begin += static_cast<uint64_t>(chunk.count_begin_step(row));
    if (chunk.count_event(row) >= event_count || stack >= profile.stacks.size() ||
        chunk.count_context(row) >= profile.contexts.size()) {
      return false;
    }
    const uint64_t samples = chunk.count_samples(row);
    profile.counts.push_back(
        {.metric = chunk.count_event(row),
         .stack = static_cast<StackId>(stack),
         .context = chunk.count_context(row),
         .begin_ns = begin * chunk.time_unit_ns(),
         .span_ns = chunk.count_span(row) * chunk.time_unit_ns(),
         .samples = samples,
         .weight = samples * chunk.count_period(row) + chunk.count_extra_weight(row)});
  }
  return true;
}

}  // namespace

std::optional<Profile> decode_chunk(std::string_view payload, size_t event_count) {
  const BoundedMessage<stored::Chunk> parsed(payload);
  if (parsed.get() == nullptr) return std::nullopt;
  const stored::Chunk& chunk = *parsed.get();
  Profile profile;
  const bool sound = load_images(chunk, profile) && load_contexts(chunk, profile) &&
                     load_frames(chunk, profile) && load_stacks(chunk, profile) &&
                     load_counts(chunk, event_count, profile);
  return sound ? std::optional(std::move(profile)) : std::nullopt;
}

}  // namespace op
