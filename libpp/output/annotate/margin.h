#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libpp/report/measure.h"
#include "libpp/report/resolved_profile.h"

namespace op {

struct AnnotationStyle {
  std::optional<uint32_t> context;  // show only this many lines around those with samples
  bool color = false;
};

// The counts down the left of annotated text: a number and a percentage for each class.
class Margin {
 public:
  // `profile` must outlive it.
  Margin(const ResolvedProfile& profile, const AnnotationStyle& style);

  // "   371 55.6222 " for each class.
  std::string counts(const Amounts& amounts) const;

  // A whole line: the counts, or blanks if there are none, a colon and `text`.
  void append_line(const Amounts& amounts, std::string_view text, std::string& out) const;
  void append_line(std::string_view text, std::string& out) const { append_line({}, text, out); }

  // Which lines to show, given which are hot.
  std::vector<bool> visible_lines(const std::vector<bool>& hot) const;

 private:
  const ResolvedProfile& profile_;
  AnnotationStyle style_;
  std::vector<Measure> measures_;  // by class
  std::vector<size_t> widths_;     // of its counts
  std::string blank_;
};

// The lines as a C comment, so that annotated source still reads as source.
std::string comment_block(const std::vector<std::string>& lines);

// `text` with nothing that would end a C comment.
std::string in_comment(std::string_view text);

}  // namespace op
