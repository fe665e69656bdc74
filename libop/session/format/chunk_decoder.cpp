#include "libop/session/format/chunk_decoder.h"

#include <session.pb.h>

#include <algorithm>

#include "libop/session/format/bounded_message.h"
#include "libop/session/image_traits.h"

namespace op {
namespace {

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
    image.is_interpreter = from.is_interpreter();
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

}  // namespace

Profile* ChunkDecoder::decode(std::string_view payload) {
  const BoundedMessage<stored::Chunk> parsed(payload);
  const stored::Chunk* chunk = parsed.get();
  profile_.images.clear();
  profile_.frames.clear();
  profile_.stacks.clear();
  profile_.contexts.clear();
  profile_.counts.clear();
  if (chunk == nullptr || !load_images(*chunk, profile_) || !load_contexts(*chunk, profile_)) {
    return nullptr;
  }
  const bool sound = chunk->has_tables()
                         ? load_tables(chunk->tables(), metric_count_, plan_, column_, profile_)
                         : load_version_1_tables(*chunk, metric_count_, profile_);
  return sound ? &profile_ : nullptr;
}

std::optional<Profile> decode_chunk(std::string_view payload, size_t metric_count) {
  ChunkDecoder decoder(metric_count);
  Profile* chunk = decoder.decode(payload);
  return chunk != nullptr ? std::optional(std::move(*chunk)) : std::nullopt;
}

}  // namespace op
