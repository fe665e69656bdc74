#pragma once

#include <span>
#include <vector>

#include "libop/elf/segments.h"
#include "libop/session/profile.h"
#include "libpp/symbolize/function.h"

namespace op {

// Makes functions of an image's saved symbols. A JIT compiles a method again as it gets hotter, so
// there all the symbols of one name are the pieces of one function. In a script, those with the
// same name and first line are one function, whose piece is the longest: no report could tell them
// apart. Elsewhere each stands alone.
class SavedCode {
 public:
  struct Piece {
    const SavedSymbol* symbol = nullptr;
    AddressRange range;  // as reports show it
  };

  // `image` must outlive it.
  explicit SavedCode(const Image& image) : image_(image) {}

  // All the pieces of the function that `symbol` is part of, by address. They never overlap: one
  // that took the place of another is shown 2^48 higher.
  std::span<const Piece> pieces_with(const SavedSymbol& symbol);
  LinkAddress start_of(const SavedSymbol& symbol);

 private:
  void group_symbols();

  const Image& image_;
  std::vector<Piece> pieces_;  // those of a function are next to each other
  struct Place {
    std::span<const Piece> function;
    LinkAddress start;
  };
  std::vector<Place> places_;  // in the order of the image's symbols
};

// Null if none of them holds the address.
const SavedCode::Piece* piece_at(std::span<const SavedCode::Piece> pieces, LinkAddress address);

// `offset` counts from the start of the symbol. The result points into that or the image.
SourceLine saved_line(const Image& image, const SavedSymbol& symbol, uint64_t offset);

}  // namespace op
