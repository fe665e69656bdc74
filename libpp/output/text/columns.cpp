#include "libpp/output/text/columns.h"

#include <charconv>
#include <cmath>

#include "libop/base/text.h"
#include "libpp/report/wording.h"
#include "libpp/select/image_patterns.h"

namespace op {

std::string percent_text(double value, bool with_sign) {
  constexpr size_t kWidth = 7;
  if (value == 0) return "      0";
  const bool tiny = std::abs(value) <= 0.001;
  char digits[64];
  const auto style = tiny ? std::chars_format::scientific : std::chars_format::fixed;
  std::string text(digits, std::to_chars(digits, std::end(digits), value, style, tiny ? 1 : 4).ptr);
  if (with_sign && value > 0) text.insert(text.begin(), '+');
  if (text.starts_with("100.")) text.pop_back();
  if (text.size() < kWidth) text.insert(text.begin(), kWidth - text.size(), ' ');
  return text;
}

void FieldWriter::end_line() {
  text_.resize(text_.find_last_not_of(' ') + 1);
  line("");
}

void FieldWriter::line(std::string_view value) {
  text_.append(value).push_back('\n');
  out_.write(text_);
  text_.clear();
}

RowLabels::RowLabels(const ResolvedProfile& profile, bool long_names)
    : profile_(profile),
      long_names_(long_names),
      functions_(profile.function_count()),
      locations_(profile.function_count()) {
  for (const Image& image : profile.profile().images) {
    images_.push_back(printable(image_name(image, long_names)));
  }
}

const std::string& RowLabels::function(FunctionId function) {
  std::string& label = functions_[function];
  if (label.empty()) label = printable(profile_.name(function));
  return label;
}

const std::string& RowLabels::location(FunctionId function) {
  std::string& label = locations_[function];
  if (label.empty()) label = location(profile_.location(function));
  return label;
}

std::string RowLabels::location(SourceLine line) const {
  return line.known() ? line_text(line, long_names_) : "(no location information)";
}

int address_digits(const Function& function) {
  return (function.address + function.size).value >> 32 != 0 ? 16 : 8;
}

}  // namespace op
