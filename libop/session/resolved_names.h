#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libop/base/files/files.h"
#include "libop/session/profile.h"

namespace op {

inline constexpr char kResolvedNamesFolder[] = "names";

// What the machine that had a binary made of its sampled code. With it, reports need no binary.
struct ResolvedNames {
  struct Line {
    uint32_t file = 0;  // in `files`
    uint32_t line = 0;
  };
  struct Function {
    uint32_t kind = 0;  // the numbers of the symbolizer's Function::Kind and Language
    uint32_t language = 0;
    std::string name;              // mangled
    std::vector<uint64_t> bounds;  // the start and end of each range, its entry's first
    Line location;
  };
  struct Level {
    uint32_t function = 0;  // in `functions`
    Line location;
  };
  struct Place {
    FileOffset offset;  // a frame's lookup_offset()
    LinkAddress address;
    std::vector<Level> chain;  // a function, then those inlined there; never empty
  };

  std::vector<std::string> files;  // an empty name stands for no line
  std::vector<Function> functions;
  std::vector<Place> places;
};

std::string encode_resolved_names(const ResolvedNames& names);
// Nothing if it is damaged.
std::optional<ResolvedNames> decode_resolved_names(std::string_view payload);

// Inside kResolvedNamesFolder.
std::string resolved_names_file(const Image& image);
// Nothing if the session in `directory` has none for the image, or they are damaged.
std::optional<ResolvedNames> read_resolved_names(const Path& directory, const Image& image);

}  // namespace op
