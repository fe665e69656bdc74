#include "libpp/output/html/page.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <optional>

#include "libpp/output/changes/change_pictures.h"
#include "libpp/output/html/page_data.h"

namespace op {

extern const std::string_view kPageMarkup;
extern const std::string_view kPageStyle;
extern const std::string_view kPageScript;

namespace {

constexpr size_t kPageCounts = 1'500'000;  // past this, the reader gives up time and dimensions

std::string folding_notice(const PageBudget& budget, float limit) {
  return fmt::format(
      "To keep the page under {:g} MB and quick, calls of up to {:.2g}% are folded into {}, and "
      "count in no total of the functions on them. A narrower specification folds less.",
      static_cast<double>(budget.bytes) / 1e6, 100 * limit, kFoldedName);
}

// Folds more and more until the data fit in `room` bytes, or nothing is left to fold.
std::string page_data_within(const Report& report, const Diff* diff, const PageBudget& budget,
                             size_t room) {
  PageListings listings = disassemble_for_page(report.profile);
  std::optional<PageComparison> comparison;
  if (diff != nullptr) {
    keep_one_listing_a_pair(*diff, listings);
    comparison = compare_for_page(*diff);
  }
  const PageSources sources =
      report.request.no_source ? PageSources() : read_sources_for_page(report);
  for (const PageNotice& notice : sources.notices) report.notify(notice.text);

  PageFolding folding(report.profile);
  std::optional<PageFolding> baseline_folding;
  if (report.baseline != nullptr) baseline_folding.emplace(*report.baseline);
  // The baseline's shares times this are shares of the other side's cost.
  const auto ratio =
      static_cast<float>(comparison ? comparison->whole.before / comparison->whole.after : 1);
  for (size_t most_stacks = budget.stacks;;) {
    // Both sides of a difference have one limit, or what only one folds would seem to be new.
    const float limit =
        std::max(folding.limit_for(most_stacks),
                 baseline_folding ? baseline_folding->limit_for(most_stacks) * ratio : 0);
    folding.set_limit(limit);
    if (baseline_folding) baseline_folding->set_limit(limit / ratio);
    PageTables tables = build_page_tables(report, diff, listings, folding, baseline_folding);

    PageHeader header = describe_for_page(report, diff);
    for (const PageNotice& notice : sources.notices) header.add(notice);
    if (limit > 0) header.add({NoticeRank::warning, folding_notice(budget, limit)});
    std::string data = compress_page_data(report, comparison, header, tables, listings, sources);
    if (data.size() <= room || most_stacks == 0) {
      if (limit > 0) report.notify(folding_notice(budget, limit));
      return data;
    }
    most_stacks = std::min(most_stacks, tables.stacks.size()) / 4;
  }
}

void write_html(const Report& report, OutputStream& out) {
  write_page(report, {}, out);
}

}  // namespace

// No name is ever part of the markup: they all travel as base64, and the script shows them as text.
void write_page(const Report& report, const PageBudget& budget, OutputStream& out,
                const Diff* diff) {
  constexpr std::string_view kSlot = "{{profile}}";
  const std::string markup = absl::StrReplaceAll(
      std::string(kPageMarkup),
      {{"{{style}}", std::string(kPageStyle)}, {"{{script}}", std::string(kPageScript)}});
  const size_t room = (budget.bytes - std::min(budget.bytes, markup.size())) / 4 * 3;
  const std::string data = page_data_within(report, diff, budget, room);
  const size_t slot = markup.find(kSlot);
  out.write(markup.substr(0, slot));
  out.write(absl::Base64Escape(data));
  out.write(markup.substr(slot + kSlot.size()));
}

Format html_format() {
  using namespace flag;
  constexpr Flags kTakes = kInStacks | kTree | kDetails | kDebugInfo | kSource;
  return {.name = "html",
          .endings = {".html", ".htm"},
          .views = {{.view = View::difference,
                     .chosen_by = kComparison,
                     .takes = kTakes,
                     .write_compared = write_comparison_page},
                    {.view = View::stacks, .takes = kTakes, .write = write_html}},
          .needs = {.callers = true,
                    .detail = SymbolDetail::lines,
                    .every_dimension = true,
                    .most_counts = kPageCounts,
                    .every_reading = true,
                    .demangling = Demangling::brief,
                    .own_lines = OwnLines::inlined},
          .merges_rates = true};
}

}  // namespace op
