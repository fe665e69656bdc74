#include "libpp/output/annotate/assembly_text.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "libop/base/text.h"
#include "libpp/report/annotate/source_origin.h"
#include "libpp/report/annotate/tally.h"
#include "libpp/report/wording.h"

namespace op {
namespace {

constexpr uint32_t kSourceLinesBefore = 5;

// By hand, since this runs for every instruction of a large program.
void format_instruction(const Instruction& instruction, size_t address_width, std::string& text) {
  std::array<char, 16> digits{};
  const std::string_view address(
      digits.data(),
      std::to_chars(digits.begin(), digits.end(), instruction.address.value, 16).ptr);
  text.assign(address_width - std::min(address_width, address.size()), ' ');
  text.append(address).append(":\t").append(instruction.text);
}

}  // namespace

AssemblyFormatter::AssemblyFormatter(const ResolvedProfile& profile,
                                     const AnnotationOptions& options, const Margin& margin,
                                     const Notify& notify)
    : profile_(profile), options_(options), margin_(margin), notify_(notify) {}

std::string AssemblyFormatter::format(const AnnotatedFunction& function) {
  const Listing& entry = function.parts.front().listing;
  std::string out;
  margin_.append_line("", out);
  margin_.append_line(printable(function.binary) + ":     file format " + entry.format, out);
  margin_.append_line("", out);
  margin_.append_line("", out);
  margin_.append_line("Disassembly of section " + entry.section + ':', out);

  const ImageId image = profile_.function(function.function).image;
  if (std::exchange(image_, image) != image) sources_.clear();
  for (auto& [path, source] : sources_) source.furthest_line = 0;
  for (const AnnotatedCode& part : function.parts) {
    margin_.append_line("", out);
    append_heading(function, part, out);
    append_instructions(part, out);
  }
  if (options_.interleave_source) report_source_problem(function);
  return out;
}

void AssemblyFormatter::append_heading(const AnnotatedFunction& function, const AnnotatedCode& part,
                                       std::string& out) const {
  const Listing& listing = part.listing;
  const std::string heading = fmt::format(
      "{:0{}x} <{}>:", listing.instructions.front().address.value, listing.label_digits,
      listing.label.empty() ? printable(profile_.function(function.function).name) : listing.label);
  if (&part != &function.parts.front()) return margin_.append_line(heading, out);
  out += fmt::format("{} /* {} total: {}*/\n", heading,
                     in_comment(printable(profile_.name(function.function))),
                     margin_.counts(function.total));
}

void AssemblyFormatter::append_instructions(const AnnotatedCode& part, std::string& out) {
  const std::vector<Instruction>& instructions = part.listing.instructions;
  std::vector<bool> hot(instructions.size());
  for (size_t i = 0; i < hot.size(); ++i) hot[i] = !part.amounts[i].empty();
  const std::vector<bool> visible = margin_.visible_lines(hot);

  SourceLine current;
  std::string text;
  for (size_t i = 0; i < instructions.size(); ++i) {
    if (!visible[i]) {
      if (i == 0 || visible[i - 1]) margin_.append_line("...", out);
      current = {};
      continue;
    }
    if (!part.lines.empty() && std::exchange(current, part.lines[i]) != part.lines[i]) {
      append_source(current, out);
    }
    format_instruction(instructions[i], static_cast<size_t>(part.listing.address_width), text);
    margin_.append_line(part.amounts[i], text, out);
  }
}

void AssemblyFormatter::append_source(SourceLine line, std::string& out) {
  if (!line.known() || line.line == 0) return;
  CachedSource* source = options_.interleave_source ? &source_of(line.file) : nullptr;
  const bool has_text =
      source != nullptr && source->file && line.line <= source->file->lines.size();
  if (options_.line_numbers || !has_text) {
    margin_.append_line(line_text(line, /*long_name=*/true), out);
  }
  if (!has_text) return;

  // A line that the function reaches for the first time comes with those that lead up to it.
  const std::vector<std::string>& lines = source->file->lines;
  uint32_t first = line.line;
  while (first > source->furthest_line + 1 && line.line - first < kSourceLinesBefore &&
         !trim(lines[first - 2]).empty()) {
    --first;
  }
  for (uint32_t number = first; number <= line.line; ++number) {
    margin_.append_line(lines[number - 1], out);
  }
  source->furthest_line = std::max(source->furthest_line, line.line);
}

AssemblyFormatter::CachedSource& AssemblyFormatter::source_of(std::string_view path) {
  const auto [entry, is_new] = sources_.try_emplace(path);
  if (is_new) entry->second.file = load_compiled_source(profile_, {image_}, path, options_.search);
  return entry->second;
}

void AssemblyFormatter::report_source_problem(const AnnotatedFunction& function) {
  const SourceLine start = profile_.location(function.function);
  if (!start.known() ||
      peak_percent(function.total, profile_.totals()) <= kAnnotationNoticePercent) {
    return;
  }
  CachedSource& source = source_of(start.file);
  if (std::exchange(source.reported, true)) return;
  if (!source.file) {
    notify_(missing_source_notice(printable(start.file)));
  } else if (source.file->state == SourceState::changed) {
    notify_(changed_source_notice(printable(start.file)));
  } else if (source.file->state == SourceState::newer) {
    notify_(newer_source_notice(printable(start.file)));
  }
}

}  // namespace op
