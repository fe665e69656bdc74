#include "libpp/report/views/difference.h"

#include <absl/container/flat_hash_map.h>

#include <cmath>
#include <limits>
#include <set>

#include "libop/session/image_traits.h"
#include "libpp/report/views/row_table.h"
#include "libpp/select/image_patterns.h"

namespace op {
namespace {

void require_paired_classes(const Selection& before, const Selection& after) {
  bool paired = before.classes.size() == after.classes.size();
  const bool events_chosen = before.specification.events != after.specification.events;
  for (size_t i = 0; paired && i < after.classes.size(); ++i) {
    const ClassKey& a = before.classes[i];
    const ClassKey& b = after.classes[i];
    paired = (events_chosen ||
              before.info.metrics[a.metric].name == after.info.metrics[b.metric].name) &&
             (after.classes.size() == 1 || a.context == b.context);
  }
  if (!paired) {
    fail(
        "the two profiles have different events, threads or CPUs; choose one event with "
        "event:NAME, or add --merge=tgid,cpu");
  }
}

std::optional<ImageId> only_application(const Profile& profile) {
  std::optional<ImageId> only;
  for (const Count& count : profile.counts) {
    const ImageId application = profile.contexts[count.context].application;
    if (only.value_or(application) != application) return std::nullopt;
    only = application;
  }
  return only;
}

// By image. Binaries match by path, else by base name.
std::vector<std::string> image_keys(const Profile& profile, const Profile& other) {
  std::set<std::string_view> other_paths;
  for (const Image& image : other.images) other_paths.insert(image.path);
  std::vector<std::string> keys;
  for (const Image& image : profile.images) {
    const std::string_view name = traits_of(image).name_across_runs;
    keys.emplace_back(name.empty() ? image_name(image, other_paths.contains(image.path)) : name);
  }
  return keys;
}

using DifferenceRows = std::vector<DifferenceReport::Row>;

// Functions of one name, such as the static ones of several files, pair off by address, then by
// size, and what is left in address order.
DifferenceRows pair_rows(const ResolvedProfile& baseline, std::vector<FlatRow> before,
                         const ResolvedProfile& profile, std::vector<FlatRow> after) {
  std::vector<std::string> images_before = image_keys(baseline.profile(), profile.profile());
  const std::vector<std::string> images_after = image_keys(profile.profile(), baseline.profile());
  // If each profile has one application, those two match whatever they are called.
  const std::optional<ImageId> only_before = only_application(baseline.profile());
  const std::optional<ImageId> only_after = only_application(profile.profile());
  if (only_before && only_after) images_before[*only_before] = images_after[*only_after];

  DifferenceRows rows;
  const auto pair_off_by = [&](auto trait) {
    using Key = std::tuple<std::string_view, std::string_view, std::string_view, uint64_t>;
    const auto key_of = [&](const ResolvedProfile& side, const FlatRow& row) {
      const Function& function = side.function(row.function);
      const std::vector<std::string>& images = &side == &baseline ? images_before : images_after;
      return Key(images[row.application], images[function.image], side.name(row.function),
                 trait(function));
    };
    absl::flat_hash_map<Key, std::vector<size_t>> unpaired;
    for (size_t i = rows.size(); i-- > 0;) {
      if (!rows[i].after) unpaired[key_of(baseline, *rows[i].before)].push_back(i);
    }
    std::vector<FlatRow> left;
    for (FlatRow& row : after) {
      std::vector<size_t>& candidates = unpaired[key_of(profile, row)];
      if (candidates.empty()) {
        left.push_back(std::move(row));
      } else {
        rows[candidates.back()].after = std::move(row);
        candidates.pop_back();
      }
    }
    after = std::move(left);
  };

  for (FlatRow& row : before) rows.push_back({.before = std::move(row)});
  pair_off_by([](const Function& function) { return function.address.value; });
  pair_off_by([](const Function& function) { return function.size; });
  pair_off_by([](const Function&) { return uint64_t{0}; });
  for (FlatRow& row : after) rows.push_back({.after = std::move(row)});
  return rows;
}

}  // namespace

double DifferenceReport::change(const Row& row, ClassId sample_class, Amounts FlatRow::*of) const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (!row.after) return -kInfinity;
  if (!row.before) return kInfinity;
  const double before = percent(((*row.before).*of)[sample_class], totals_before[sample_class]);
  const double after = percent(((*row.after).*of)[sample_class], totals_after[sample_class]);
  if (before == 0) return after == 0 ? 0 : kInfinity;
  return (after - before) / before * 100;
}

DifferenceReport build_difference(const ResolvedProfile& baseline, const ResolvedProfile& profile,
                                  const FlatOptions& options) {
  require_paired_classes(baseline.selection(), profile.selection());
  const FlatOptions by_address{.inclusive = options.inclusive, .order = {.keys = {SortKey::vma}}};
  DifferenceRows rows = pair_rows(baseline, build_flat_report(baseline, by_address).rows, profile,
                                  build_flat_report(profile, by_address).rows);

  DifferenceReport report{.totals_before = baseline.totals(), .totals_after = profile.totals()};
  const auto measure = options.inclusive ? &FlatRow::total : &FlatRow::self;
  std::erase_if(rows, [&](const DifferenceReport::Row& row) {
    for (ClassId id = 0; id < profile.selection().classes.size(); ++id) {
      if (reaches_threshold(std::abs(report.change(row, id, measure)), options.threshold))
        return false;
    }
    return true;
  });
  const auto row_at = [&](size_t number) {
    const DifferenceReport::Row& row = rows[number];
    return row.after ? RowRef{&profile, &*row.after} : RowRef{&baseline, &*row.before};
  };
  for (const uint32_t row : sorted_order(rows.size(), row_at, options)) {
    report.rows.push_back(std::move(rows[row]));
  }
  return report;
}

}  // namespace op
