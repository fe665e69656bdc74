#include "libpp/symbolize/saved_code.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "libop/session/image_traits.h"

namespace op {
namespace {

// `pieces` are by address, before and after.
void move_overlaps_apart(std::span<SavedCode::Piece> pieces) {
  constexpr uint64_t kLayerBytes = uint64_t{1} << 48;
  std::vector<LinkAddress> layer_ends;
  for (SavedCode::Piece& piece : pieces) {
    const auto is_free = [&](LinkAddress end) { return end <= piece.range.start; };
    const size_t layer = std::ranges::find_if(layer_ends, is_free) - layer_ends.begin();
    if (layer == layer_ends.size()) layer_ends.emplace_back();
    layer_ends[layer] = piece.range.end;
    piece.range = {piece.range.start + layer * kLayerBytes, piece.range.end + layer * kLayerBytes};
  }
  std::ranges::sort(pieces, {}, [](const SavedCode::Piece& piece) { return piece.range.start; });
}

}  // namespace

std::span<const SavedCode::Piece> SavedCode::pieces_with(const SavedSymbol& symbol) {
  if (places_.empty()) group_symbols();
  return places_[&symbol - image_.symbols.data()].function;
}

LinkAddress SavedCode::start_of(const SavedSymbol& symbol) {
  if (places_.empty()) group_symbols();
  return places_[&symbol - image_.symbols.data()].start;
}

void SavedCode::group_symbols() {
  for (const SavedSymbol& symbol : image_.symbols) {
    const LinkAddress start(symbol.address.value != 0 ? symbol.address.value : symbol.offset.value);
    pieces_.push_back({&symbol, {start, start + symbol.size}});
  }
  const ImageTraits& traits = traits_of(image_);
  const bool goes_by_name = traits.is_generated || traits.is_script;
  const auto name_and_start = [](const Piece& piece) {
    return std::pair(std::string_view(piece.symbol->name), piece.range.start);
  };
  if (goes_by_name) std::ranges::stable_sort(pieces_, {}, name_and_start);
  const auto are_one_function = [&](const Piece& a, const Piece& b) {
    return goes_by_name && a.symbol->name == b.symbol->name &&
           (!traits.is_script || a.range.start == b.range.start);
  };
  places_.resize(pieces_.size());
  for (auto first = pieces_.begin(); first != pieces_.end();) {
    const auto last = std::find_if_not(first + 1, pieces_.end(), [&](const Piece& piece) {
      return are_one_function(*first, piece);
    });
    const std::span<Piece> all(first, last);
    std::span<const Piece> function = all;
    if (traits.is_script) {
      function = {
          std::ranges::max_element(all, {}, [](const Piece& piece) { return piece.range.end; }), 1};
    } else if (all.size() > 1) {
      move_overlaps_apart(all);
    }
    for (const Piece& piece : all) {
      places_[piece.symbol - image_.symbols.data()] = {function, piece.range.start};
    }
    first = last;
  }
}

const SavedCode::Piece* piece_at(std::span<const SavedCode::Piece> pieces, LinkAddress address) {
  const auto found = std::ranges::upper_bound(
      pieces, address, {}, [](const SavedCode::Piece& piece) { return piece.range.end; });
  return found != pieces.end() && found->range.contains(address) ? &*found : nullptr;
}

SourceLine saved_line(const Image& image, const SavedSymbol& symbol, uint64_t offset) {
  if (traits_of(image).is_script) {
    return {image.path, static_cast<uint32_t>(symbol.address.value + offset)};
  }
  const SavedLine* best = nullptr;
  for (const SavedLine& line : symbol.lines) {
    if (line.offset <= offset && (best == nullptr || line.offset >= best->offset)) best = &line;
  }
  return best != nullptr && best->line != 0 ? SourceLine{best->file, best->line} : SourceLine();
}

}  // namespace op
