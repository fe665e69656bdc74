#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "libop/base/error.h"
#include "libpp/output/output_stream.h"

// Draws any flame graph as a standalone SVG. All text must be `printable`, and is escaped here.
namespace op {

inline constexpr double kNarrowestFramePercent = 0.02;
inline constexpr char kSvgGrey[] = "#d9dde3";

struct FlameFrame {
  std::string name;
  std::string detail;  // follows the name in its tooltip: " (...)", or lines of their own
  std::string colour = kSvgGrey;
  uint32_t depth = 0;
  double start_percent = 0;
  double width_percent = 100;
};

// Gives whether the frames that stand on this one are wanted.
using FlameVisitor = std::function<bool(const FlameFrame&)>;

struct FlamePicture {
  struct Key {
    std::string colour;
    std::string meaning;
  };

  std::string title;
  std::vector<std::string> captions;  // one or more lines under the title
  std::vector<Key> legend;
  bool has_outlines = false;  // for where neighbours often have one colour
  bool has_budget = true;     // whether frames may be left out to keep the file small
  std::string remedy;         // how to see those
  // Visits the frames that are at least so wide, each before those that stand on it.
  std::function<void(double least_percent, const FlameVisitor&)> lay_out;
};

void write_flame_svg(const FlamePicture& picture, OutputStream& out, const Notify& notify);

}  // namespace op
