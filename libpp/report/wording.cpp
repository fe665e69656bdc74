#include "libpp/report/wording.h"

#include <fmt/core.h>

#include "libop/base/text.h"

namespace op {

std::string counted(uint64_t number, std::string_view noun, std::string_view plural) {
  if (number == 1) return fmt::format("1 {}", noun);
  return plural.empty() ? fmt::format("{} {}s", number, noun)
                        : fmt::format("{} {}", number, plural);
}

std::string first_of_files(std::string_view first, size_t files) {
  return printable(first) + (files > 1 ? " and " + counted(files - 1, "more file") : "");
}

std::string line_text(SourceLine line, bool long_name) {
  return fmt::format("{}:{}", printable(long_name ? line.file : base_name(line.file)), line.line);
}

std::string milliseconds_text(uint64_t ns) {
  return ns == 0 ? "0" : fmt::format("{:.1f}", static_cast<double>(ns) / 1e6);
}

std::string seconds_text(uint64_t ns) {
  return fmt::format("{:.3f} s", static_cast<double>(ns) / 1e9);
}

std::string short_duration(double nanoseconds) {
  double value = nanoseconds;
  for (const char* unit : {"ns", "us", "ms"}) {
    if (value < 999.5) return fmt::format("{:.3g}{}", value, unit);
    value /= 1000;
  }
  return value < 999.5 ? fmt::format("{:.3g}s", value) : fmt::format("{:.0f}s", value);
}

std::string abbreviate(std::string_view text, size_t limit) {
  size_t characters = 0;
  size_t last_start = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool continues_character = (text[i] & 0xc0) == 0x80;
    if (continues_character) continue;
    if (++characters > limit) return std::string(text.substr(0, last_start)) + "…";
    last_start = i;
  }
  return std::string(text);
}

}  // namespace op
