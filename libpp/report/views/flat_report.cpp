#include "libpp/report/views/flat_report.h"

#include <algorithm>
#include <utility>

#include "libop/base/text.h"
#include "libpp/report/views/row_table.h"
#include "libpp/report/waiting/state_frames.h"

namespace op {
namespace {

uint32_t row_of_count(const ResolvedProfile& profile, RowTable& table, const Count& count) {
  return table.row_of(profile.profile().contexts[count.context].application,
                      profile.leaf_function(count));
}

void add_details(const ResolvedProfile& profile, RowTable& table) {
  absl::flat_hash_map<std::pair<uint32_t, LinkAddress>, size_t> index;
  for (const Count& count : profile.profile().counts) {
    const uint32_t row = row_of_count(profile, table, count);
    const FrameId frame = profile.selection().leaf_frame(count);
    const LinkAddress address = profile.symbolizer().address(frame);
    std::vector<Detail>& details = table.rows()[row].details;
    const auto [entry, is_new] = index.try_emplace({row, address}, details.size());
    if (is_new) details.push_back({.address = address, .line = profile.sites(frame).back().line});
    details[entry->second].amounts.add(profile.selection().class_of(count), amount_of(count));
  }
  for (FlatRow& row : table.rows()) {
    std::sort(row.details.begin(), row.details.end(),
              [](const Detail& a, const Detail& b) { return a.address < b.address; });
  }
}

void prepare_locations(const ResolvedProfile& profile, const std::vector<FlatRow>& rows) {
  std::vector<const Function*> functions;
  for (const FlatRow& row : rows) {
    if (row.function != kTruncatedFunction) functions.push_back(&profile.function(row.function));
  }
  profile.symbolizer().prepare_locations(functions);
}

// In place, since the rows are most of a large report's memory.
void rearrange(std::vector<FlatRow>& rows, std::vector<uint32_t> order) {
  for (uint32_t start = 0; start < order.size(); ++start) {
    uint32_t place = start;
    for (; order[place] != start; place = std::exchange(order[place], place)) {
      std::swap(rows[place], rows[order[place]]);
    }
    order[place] = place;
  }
}

}  // namespace

SortKey parse_sort_key(std::string_view word) {
  constexpr std::pair<std::string_view, SortKey> kKeys[] = {
      {"vma", SortKey::vma},     {"sample", SortKey::sample}, {"symbol", SortKey::symbol},
      {"debug", SortKey::debug}, {"image", SortKey::image},   {"app-name", SortKey::application},
      {"total", SortKey::total}};
  for (const auto& [name, key] : kKeys) {
    if (name == word) return key;
  }
  fail("\"{}\" is not one of vma, sample, symbol, debug, image, app-name, total", printable(word));
}

FlatReport build_flat_report(const ResolvedProfile& profile, const FlatOptions& options) {
  RowTable table(profile);
  if (options.inclusive) {
    table.add_paths(build_call_paths(profile));
  } else {
    for (const Count& count : profile.profile().counts) {
      const uint32_t row = row_of_count(profile, table, count);
      table.rows()[row].self.add(profile.selection().class_of(count), amount_of(count));
    }
  }
  if (options.details) add_details(profile, table);

  FlatReport report{.totals = profile.totals()};
  std::vector<FlatRow>& rows = table.rows();
  std::erase_if(rows, [&](const FlatRow& row) {
    return !profile.is_listed(row.function) ||
           !(options.inclusive ? row.total : row.self).reaches(options.threshold, report.totals);
  });
  if (options.locations) prepare_locations(profile, rows);
  const auto row_at = [&](size_t row) { return RowRef{&profile, &rows[row]}; };
  rearrange(rows, sorted_order(rows.size(), row_at, options));
  // An idle pool has all of a thread's time, so it would always be the first row.
  if (profile.folded_idle_threads() != 0 && options.order.keys.empty() && !options.order.reverse) {
    std::stable_partition(rows.begin(), rows.end(), [&](const FlatRow& row) {
      return profile.image_of(row.function).path != kIdleImage;
    });
  }
  report.rows = std::move(rows);
  return report;
}

}  // namespace op
