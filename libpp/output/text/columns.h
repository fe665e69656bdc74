#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "libpp/output/output_stream.h"
#include "libpp/output/report.h"

namespace op {

// OProfile's seven characters: " 5.2500", "100.000", "      0", "9.9e-04".
std::string percent_text(double value, bool with_sign = false);

// Text in left-aligned fields that are padded, always end in a blank, and are never cut.
class FieldWriter {
 public:
  static constexpr size_t kNumberWidth = 9;

  explicit FieldWriter(OutputStream& out) : out_(out) {}

  void field(std::string_view value, size_t width) {
    text_ += value;
    text_.append(value.size() < width ? width - value.size() : 1, ' ');
  }
  void share(Amount part, Amount whole, size_t width = kNumberWidth) {
    field(percent_text(percent(part, whole)), width);
  }
  void append(std::string_view value) { text_ += value; }
  void blanks(size_t count) { text_.append(count, ' '); }
  // The last field is not padded.
  void end_line();
  void line(std::string_view value);

 private:
  OutputStream& out_;
  std::string text_;  // of the current line
};

// The `printable` names of a profile's parts, each worked out once.
class RowLabels {
 public:
  RowLabels(const ResolvedProfile& profile, bool long_names);

  const ResolvedProfile& profile() const { return profile_; }
  const std::string& image(ImageId image) const { return images_[image]; }
  const std::string& function(FunctionId function);
  const std::string& location(FunctionId function);
  std::string location(SourceLine line) const;

 private:
  const ResolvedProfile& profile_;
  bool long_names_;
  std::vector<std::string> images_;
  std::vector<std::string> functions_;
  std::vector<std::string> locations_;
};

// Enough digits for any address of the function: 8 or 16.
int address_digits(const Function& function);

}  // namespace op
