#include "libpp/output/html/page_menus.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "libop/base/text.h"
#include "libop/session/processes.h"
#include "libpp/output/parts.h"
#include "libpp/report/wording.h"
#include "libpp/select/task_names.h"

namespace op {
namespace {

struct SampledContext {
  const Context* context;
  std::string_view program;
  uint64_t samples = 0;
};

std::vector<SampledContext> sampled_contexts(const Profile& profile) {
  std::vector<SampledContext> contexts;
  contexts.reserve(profile.contexts.size());
  for (const Context& context : profile.contexts) {
    contexts.push_back({&context, base_name(profile.images[context.application].path)});
  }
  for (const Count& count : profile.counts) contexts[count.context].samples += count.samples;
  return contexts;
}

bool numbers_tasks(const Dimension& dimension) {
  return dimension.field == &Context::pid || dimension.field == &Context::tid;
}

// The prefix keeps a declared dimension apart from the page's own names.
std::string menu_key(const Dimension& dimension) {
  return is_classic(dimension) ? absl::AsciiStrToLower(dimension.title)
                               : "by-" + printable(dimension.tag);
}

std::string option_label(const Dimension& dimension, const SampledContext& busiest) {
  const Context& context = *busiest.context;
  const DimensionValue value = dimension.value_in(context);
  const std::string shown = dimension.show(value);
  if (std::holds_alternative<std::string>(value)) return shown;
  if (!numbers_tasks(dimension)) return dimension.title + " " + shown;
  const bool has_name = dimension.field == &Context::tid && !context.thread_name.empty();
  return fmt::format("{} ({})", has_name ? context.thread_name : busiest.program, shown);
}

// Forty compilers differ only in their arguments.
void label_with_commands(const Selection& selection, const std::vector<const Context*>& processes,
                         PageMenu& menu) {
  constexpr size_t kLongestDetail = 2000;
  std::vector<Arguments> commands;
  commands.reserve(processes.size());
  for (const Context* each : processes) {
    commands.push_back(split(command_line_of(selection.info, each->run, each->pid), ' '));
    if (commands.back().empty()) commands.back().emplace_back();
  }
  const std::vector<std::string> brief = tell_commands_apart(commands);
  for (size_t i = 0; i < commands.size(); ++i) {
    if (brief[i].empty()) continue;
    auto& [pid, label, detail] = menu.options[i];
    label = fmt::format("{} ({})", printable(brief[i]), pid);
    detail = abbreviate(printable(absl::StrJoin(commands[i], " ")), kLongestDetail);
  }
}

// Tasks are listed by their samples, and anything else by its value.
PageMenu make_menu(const Selection& selection, const Dimension& dimension,
                   const std::vector<SampledContext>& contexts) {
  struct Choice {
    const SampledContext* busiest = nullptr;
    uint64_t samples = 0;
    int64_t number = 0;
  };
  std::map<DimensionValue, Choice> choices;
  for (const SampledContext& each : contexts) {
    const DimensionValue value = dimension.value_in(*each.context);
    if (each.samples == 0 || value == DimensionValue()) continue;
    Choice& choice = choices[value];
    if (choice.busiest == nullptr || each.samples > choice.busiest->samples) choice.busiest = &each;
    choice.samples += each.samples;
  }
  std::vector<Choice> listed;
  for (auto& [value, choice] : choices) {
    choice.number = dimension.field != nullptr ? std::get<int64_t>(value) : std::ssize(listed);
    listed.push_back(choice);
  }
  if (numbers_tasks(dimension)) std::ranges::stable_sort(listed, std::greater(), &Choice::samples);

  PageMenu menu{.key = menu_key(dimension), .title = printable(dimension.title)};
  std::vector<const Context*> busiest;
  for (const Choice& choice : listed) {
    menu.options.emplace_back(choice.number, printable(option_label(dimension, *choice.busiest)),
                              "");
    busiest.push_back(choice.busiest->context);
  }
  if (dimension.field == &Context::pid) label_with_commands(selection, busiest, menu);
  for (const SampledContext& each : contexts) {
    const auto choice = choices.find(dimension.value_in(*each.context));
    menu.of_context.push_back(choice == choices.end() ? -1 : choice->second.number);
  }
  return menu;
}

}  // namespace

std::vector<PageMenu> page_menus(const Report& report) {
  // Work that only moved to another CPU or thread would pass for a change.
  if (report.baseline != nullptr) return {};
  const Selection& selection = report.profile.selection();
  const std::vector<SampledContext> contexts = sampled_contexts(report.profile.profile());
  std::vector<PageMenu> menus;
  for (const Dimension* each : labelled_dimensions(selection, /*with_classic=*/true)) {
    menus.push_back(make_menu(selection, *each, contexts));
    if (const Dimension* outer = find_dimension(selection.dimensions, each->within)) {
      menus.back().within = menu_key(*outer);
    }
  }
  return menus;
}

}  // namespace op
