#include "libpp/output/html/page_header.h"

#include <fmt/format.h>

#include <algorithm>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libpp/output/changes/change_words.h"
#include "libpp/output/waiting/waiting_text.h"
#include "libpp/report/heading.h"
#include "libpp/report/measure.h"
#include "libpp/report/notices.h"
#include "libpp/report/waiting/activity.h"
#include "libpp/select/classes.h"
#include "libpp/select/sample_filter.h"
#include "libpp/select/sessions/runs.h"

namespace op {
namespace {

std::string rate_in_words(const Metric& info) {
  if (Measure(info).is_weight()) return describe_measuring(info);
  if (info.frequency_hz != 0) return fmt::format("at {} Hz", info.frequency_hz);
  if (info.unit != Unit::nanoseconds) return fmt::format("every {}", info.count);
  return fmt::format("every {:g} ms", static_cast<double>(info.count) / kMillisecondNs);
}

std::string events_in_words(const Selection& selection) {
  std::vector<std::string> events;
  for (const MetricId event : sampled_metrics(selection)) {
    const Metric& info = selection.info.metrics[event];
    events.push_back(info.name + " " + rate_in_words(info));
  }
  return fmt::format("{}", fmt::join(events, ", "));
}

std::string machine_in_words(const MachineInfo& machine) {
  const std::string& cpu = machine.cpu_model.empty() ? machine.cpu_name : machine.cpu_model;
  return machine.cpu_count > 1 ? fmt::format("{} × {}", machine.cpu_count, cpu) : cpu;
}

std::string duration_in_words(const SessionInfo& info) {
  const uint64_t ns = total_length_ns(info.runs);
  if (ns == 0) return "";
  const uint64_t seconds = ns / kSecondNs;
  if (seconds < 120) return fmt::format("{:.2f} s", static_cast<double>(ns) / kSecondNs);
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string dimensions_given_up(const Selection& selection) {
  std::vector<std::string> titles;
  for (const Dimension& each : selection.dimensions) {
    if (selection.coarsening.merged.contains(each.tag)) titles.push_back(each.title);
  }
  return fmt::format("{}", fmt::join(titles, ", "));
}

std::string part_in_words(uint64_t samples, const Ledger& ledger) {
  const double share = percent(samples, ledger.received);
  return share < 0.005 ? fmt::format("{} (<0.01%)", samples)
                       : fmt::format("{} ({:.2f}%)", samples, share);
}

void add_notices_of(const ResolvedProfile& side, const std::string& prefix, PageHeader& header) {
  for (const std::string& warning : side.selection().warnings) {
    header.add({NoticeRank::serious, prefix + printable(warning)});
  }
  std::vector<std::string> serious = doubts_about_samples(side.selection());
  for (std::string& notice : changed_binary_notices(side)) serious.push_back(std::move(notice));
  for (const std::string& notice : profile_notices(side)) {
    if (notice == idle_threads_notice(side.folded_idle_threads())) continue;
    header.add({std::ranges::count(serious, notice) > 0 ? NoticeRank::serious : NoticeRank::warning,
                prefix + printable(fmt::format("{}", fmt::join(split(notice, '\n'), " ")))});
  }
}

std::string causes_in_words(const Ledger::Counters& counters) {
  std::vector<std::pair<std::string, uint64_t>> causes(counters.begin(), counters.end());
  std::ranges::stable_sort(causes, std::greater(), &std::pair<std::string, uint64_t>::second);
  std::vector<std::string> words;
  for (const auto& [cause, samples] : causes) {
    if (samples > 0) words.push_back(fmt::format("{} ({})", printable(cause), samples));
  }
  return fmt::format("{}", fmt::join(words, ", "));
}

void add_ledger_facts(const SessionInfo& info, PageHeader& header) {
  const Ledger ledger = info.ledger().without_intended_losses();
  const auto add = [&](const char* label, uint64_t samples, const std::string& explanation) {
    header.facts.push_back({label, part_in_words(samples, ledger), explanation});
    header.add({NoticeRank::note, explanation});
  };
  if (ledger.total_lost() > 0) {
    add("Lost samples", ledger.total_lost(),
        fmt::format("Lost samples could not be charged to any code. Causes: {}.",
                    causes_in_words(ledger.lost)));
  } else if (ledger.received > 0 && !info.legacy) {  // OProfile's sessions do not tell
    header.facts.push_back({"Lost samples", "none", ""});
  }
  if (ledger.total_cut_stacks() > 0) {
    add("Cut stacks", ledger.total_cut_stacks(),
        fmt::format("A cut stack could not be followed to its outermost caller, and starts at "
                    "[truncated]. Its sample counts, but not in the totals of the missing callers. "
                    "Causes: {}. {}",
                    causes_in_words(ledger.cut_stacks), remedy_for_cut_stacks(info)));
  }
}

std::string side_in_words(const Side& side) {
  const Selection& selection = side.profile.selection();
  std::string words = fmt::format("{}; {} samples of {}", describe_side(side),
                                  total_samples(selection.profile), events_in_words(selection));
  const std::string machine = machine_in_words(selection.info.machine);
  return machine.empty() ? words : words + "; " + machine;
}

}  // namespace

void PageHeader::add(PageNotice notice) {
  const auto place = std::ranges::upper_bound(notices, notice.rank, {}, &PageNotice::rank);
  notices.insert(place, std::move(notice));
}

PageHeader describe_for_page(const Report& report, const Diff* diff) {
  const Selection& selection = report.profile.selection();
  const SessionInfo& info = selection.info;
  PageHeader header{.title = profile_title(selection)};
  const auto add_fact = [&](std::string label, std::string_view value) {
    if (!value.empty()) header.facts.push_back({std::move(label), printable(value), ""});
  };
  if (diff != nullptr) {
    add_fact("Before", side_in_words(diff->before));
    add_fact("After", side_in_words(diff->after));
    add_fact("Noise", describe_noise(*diff) + " Changes in brackets are within it.");
    for (const std::string& doubt : diff->doubts)
      header.add({NoticeRank::serious, printable(doubt)});
    add_notices_of(diff->before.profile, "Before: ", header);
  } else {
    add_fact("Only", fmt::format("{}", fmt::join(selection.specification.words, " ")));
  }
  add_notices_of(report.profile, diff != nullptr ? "After: " : "", header);

  const ProfileRequest& filters = report.request.profile;
  add_fact("Only functions", fmt::format("{}", fmt::join(filters.include_symbols, ", ")));
  add_fact("Without functions", fmt::format("{}", fmt::join(filters.exclude_symbols, ", ")));
  if (diff != nullptr) return header;

  if (has_wall_clock(selection)) {
    OwnCallers callers(selection.profile, report.profile.symbolizer());
    for (const std::string& text : describe_deadlocks(selection, callers)) {
      header.add({NoticeRank::finding, text});
    }
  }
  const uint64_t start_ns = recorded_interval(selection).begin_ns;
  if (const size_t idle = report.profile.folded_idle_threads(); idle != 0) {
    header.facts.push_back({"Idle threads", std::to_string(idle), idle_threads_notice(idle)});
    header.add({NoticeRank::note, idle_threads_notice(idle)});
  }
  add_fact("Events", events_in_words(selection));
  add_fact("Too many samples to tell apart by", dimensions_given_up(selection));
  add_fact("Duration", duration_in_words(info));
  add_fact("Recorded", start_ns != 0 ? format_local_time(start_ns) : "");
  add_fact("Machine", machine_in_words(info.machine));
  add_fact("Kernel", info.machine.kernel_release);
  add_ledger_facts(info, header);
  return header;
}

}  // namespace op
