#include "libpp/output/annotate/source_text.h"

#include "libop/base/files/output_tree.h"
#include "libop/base/text.h"

namespace op {
namespace {

constexpr char kFileTotalTitle[] = "Total samples for file : ";

std::string file_comment(const AnnotatedFile& file, const Margin& margin) {
  std::vector<std::string> lines = {fmt::format("{}\"{}\"", kFileTotalTitle, printable(file.path)),
                                    "", margin.counts(file.total)};
  const auto remark = [&](const std::string& text) { lines.insert(lines.end(), {"", text}); };
  if (!file.source) {
    remark("The source was not found.");
    return comment_block(lines);
  }
  if (file.source_is(SourceState::changed)) {
    remark("The source has changed since it was compiled, so only line numbers are shown.");
    return comment_block(lines);
  }
  if (file.source->guessed) remark("Read from " + printable(file.source->path.native()));
  if (file.source_is(SourceState::newer)) remark("The source is newer than the binary.");

  Amounts past_end;
  for (const auto& [number, amounts] : file.lines) {
    if (number == 0) remark(margin.counts(amounts) + "in code that the compiler tied to no line");
    if (number > file.source->lines.size()) past_end += amounts;
  }
  if (!past_end.empty()) {
    remark(margin.counts(past_end) +
           "past the last line, so this is not the text that was compiled");
  }
  return comment_block(lines);
}

std::string functions_comment(const ResolvedProfile& profile, const FunctionGroup& group,
                              const Margin& margin) {
  std::string text = " /* ";
  for (const FunctionTotal& entry : group.members) {
    text += in_comment(printable(profile.name(entry.function))) + ' ';
    if (group.members.size() > 1) {
      text += margin.counts(entry.amounts);
      text.insert(text.size() - 1, ",");
    }
  }
  return text + "total: " + margin.counts(group.total) + "*/";
}

std::string numbered_lines(const ResolvedProfile& profile, const AnnotatedFile& file,
                           const Margin& margin) {
  std::map<uint32_t, Amounts> lines = file.lines;
  for (const auto& [number, group] : file.functions) lines.try_emplace(number);
  std::string out;
  for (const auto& [number, amounts] : lines) {
    std::string text = fmt::format("... line {}", number);
    const auto functions = file.functions.find(number);
    if (functions != file.functions.end())
      text += functions_comment(profile, functions->second, margin);
    margin.append_line(amounts, text, out);
  }
  return out;
}

std::string annotated_lines(const ResolvedProfile& profile, const AnnotatedFile& file,
                            const Margin& margin) {
  if (file.source_is(SourceState::changed)) return numbered_lines(profile, file, margin);
  const std::vector<std::string>& lines = file.source->lines;
  std::vector<bool> hot(lines.size());
  for (uint32_t i = 0; i < lines.size(); ++i) hot[i] = file.lines.contains(i + 1);
  const std::vector<bool> visible = margin.visible_lines(hot);

  std::string out;
  uint32_t last_shown = 0;
  for (uint32_t number = 1; number <= lines.size(); ++number) {
    const auto functions = file.functions.find(number);
    const bool starts_function = functions != file.functions.end();
    if (!visible[number - 1] && !starts_function) continue;
    if (std::exchange(last_shown, number) + 1 != number) {
      margin.append_line(fmt::format("... line {}", number), out);
    }
    std::string text = lines[number - 1];
    if (starts_function) text += functions_comment(profile, functions->second, margin);
    margin.append_line(hot[number - 1] ? file.lines.at(number) : Amounts(), text, out);
  }
  return out;
}

// Every line of an annotation starts with a margin, and a file's total follows the last.
bool may_replace_with_annotation(const Path& path) {
  std::error_code error;
  if (!std::filesystem::exists(path, error)) return true;
  const std::optional<std::string> text = try_read_file(path);
  return text && (text->empty() || (text->ends_with("\n */\n") &&
                                    text->find_first_not_of(" 0123456789.e-#") == text->find(':') &&
                                    text->find(kFileTotalTitle) != text->npos));
}

}  // namespace

std::string format_source(const ResolvedProfile& profile, const AnnotatedFile& file,
                          const Margin& margin) {
  const std::string comment = file_comment(file, margin);
  return file.source ? comment + "\n\n" + annotated_lines(profile, file, margin) : comment;
}

void write_source_tree(const ResolvedProfile& profile, const std::vector<AnnotatedFile>& files,
                       const std::string& preamble, const Path& directory) {
  const OutputTree tree(directory);
  for (const AnnotatedFile& file : files) {
    if (file.source && !may_replace_with_annotation(tree.place_of(file.path))) {
      fail("{} would be overwritten, and is not an earlier annotation; choose another --output-dir",
           printable(tree.place_of(file.path).native()));
    }
  }
  const Margin margin(profile, {});
  for (const AnnotatedFile& file : files) {
    if (!file.source) continue;
    write_all(tree.create(file.path).get(),
              annotated_lines(profile, file, margin) + file_comment(file, margin) + preamble,
              printable(tree.place_of(file.path).native()));
  }
}

}  // namespace op
