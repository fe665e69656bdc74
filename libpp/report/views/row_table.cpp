#include "libpp/report/views/row_table.h"

#include <algorithm>
#include <tuple>

#include "libpp/select/image_patterns.h"

namespace op {
namespace {

// What rows are mostly sorted by, side by side, since most of them tie on their few samples.
struct SortValues {
  uint64_t self = 0;
  uint64_t self_beside_exact = 0;
  uint64_t total = 0;
  const std::string* symbol = nullptr;
  uint64_t symbol_start = 0;  // its first eight bytes, which compare as the text does
  uint32_t image = 0;         // both index RowSorter::image_names_
  uint32_t application = 0;
  uint32_t row = 0;
};

uint64_t start_of(std::string_view text) {
  uint64_t start = 0;
  for (size_t i = 0; i < sizeof start; ++i) {
    start = start << 8 | (i < text.size() ? static_cast<uint8_t>(text[i]) : 0);
  }
  return start;
}

class RowSorter {
 public:
  RowSorter(const std::function<RowRef(size_t)>& row_at, const FlatOptions& options)
      : row_at_(row_at), long_names_(options.order.long_names), keys_(options.order.keys) {
    if (options.inclusive) keys_.push_back(SortKey::total);
    keys_.insert(keys_.end(), {SortKey::sample, SortKey::image, SortKey::application,
                               SortKey::symbol, SortKey::vma});
  }

  std::vector<uint32_t> sort(size_t rows) {
    std::vector<SortValues> values;
    values.reserve(rows);
    for (uint32_t row = 0; row < rows; ++row) values.push_back(look_up(row));
    std::sort(values.begin(), values.end(), [&](const SortValues& a, const SortValues& b) {
      for (const SortKey key : keys_) {
        const auto result = compare(key, a, b);
        if (std::is_neq(result)) return std::is_lt(result);
      }
      return a.row < b.row;
    });
    std::vector<uint32_t> order(rows);
    std::ranges::transform(values, order.begin(), &SortValues::row);
    return order;
  }

 private:
  SortValues look_up(uint32_t number) {
    const auto [profile, row] = row_at_(number);
    if (std::ranges::count(keys_, SortKey::debug) != 0) {
      locations_.push_back(profile->location(row->function));
    }
    const std::string& symbol = profile->name(row->function);
    return {.self = row->self[0].weight,
            .self_beside_exact = weight_beside_exact(profile->selection(), row->self),
            .total = row->total[0].weight,
            .symbol = &symbol,
            .symbol_start = start_of(symbol),
            .image = number_of(profile->image_of(row->function)),
            .application = number_of(profile->profile().images[row->application]),
            .row = number};
  }

  uint32_t number_of(const Image& image) {
    const auto [entry, is_new] = image_numbers_.try_emplace(&image, image_names_.size());
    if (is_new) image_names_.push_back(image_name(image, long_names_));
    return entry->second;
  }

  std::strong_ordering compare_images(uint32_t a, uint32_t b) const {
    return a == b ? std::strong_ordering::equal : image_names_[a] <=> image_names_[b];
  }

  LinkAddress address_of(const SortValues& values) const {
    const auto [profile, row] = row_at_(values.row);
    return profile->function(row->function).address;
  }

  std::strong_ordering compare(SortKey key, const SortValues& a, const SortValues& b) const {
    switch (key) {
      case SortKey::sample:
        return std::tie(b.self, b.self_beside_exact) <=> std::tie(a.self, a.self_beside_exact);
      case SortKey::total:
        return b.total <=> a.total;
      case SortKey::vma:
        return address_of(a) <=> address_of(b);
      case SortKey::image:
        return compare_images(a.image, b.image);
      case SortKey::application:
        return compare_images(a.application, b.application);
      case SortKey::debug:
        return locations_[a.row] <=> locations_[b.row];
      case SortKey::symbol:
        return a.symbol_start != b.symbol_start ? a.symbol_start <=> b.symbol_start
                                                : *a.symbol <=> *b.symbol;
    }
    return std::strong_ordering::equal;
  }

  const std::function<RowRef(size_t)>& row_at_;
  const bool long_names_;
  std::vector<SortKey> keys_;
  std::vector<SourceLine> locations_;  // by row, if a key needs them
  std::vector<std::string_view> image_names_;
  absl::flat_hash_map<const Image*, uint32_t> image_numbers_;
};

}  // namespace

uint32_t RowTable::look_up(ImageId application, FunctionId function) {
  const ImageId charged =
      profile_.selection().charged_application(application, profile_.function(function).image);
  uint32_t& first = first_rows_[function];
  const bool is_first = first == kNoRow || rows_[first].application == charged;
  uint32_t& row =
      is_first ? first : other_rows_.try_emplace({charged, function}, kNoRow).first->second;
  if (row == kNoRow) {
    row = rows_.size();
    rows_.push_back({.application = charged, .function = function});
  }
  return row;
}

std::vector<uint32_t> RowTable::add_paths(const CallPaths& paths) {
  std::vector<uint32_t> row_of_node(paths.nodes.size());
  // Only a function's outermost place on a stack adds to its total.
  std::vector<uint32_t> times_on_stack(profile_.function_count());
  for (const CallPaths::Root& root : paths.roots) {
    paths.walk(
        root.node,
        [&](PathId id) {
          const CallPaths::Node& node = paths.nodes[id];
          row_of_node[id] = row_of(root.application, node.function);
          FlatRow& row = rows_[row_of_node[id]];
          row.self.add(root.sample_class, node.self);
          if (times_on_stack[row.function]++ == 0) row.total.add(root.sample_class, node.total);
          return true;
        },
        [&](PathId id) { --times_on_stack[rows_[row_of_node[id]].function]; });
  }
  return row_of_node;
}

std::vector<uint32_t> sorted_order(size_t rows, const std::function<RowRef(size_t)>& row_at,
                                   const FlatOptions& options) {
  std::vector<uint32_t> order = RowSorter(row_at, options).sort(rows);
  if (options.order.reverse) std::reverse(order.begin(), order.end());
  return order;
}

}  // namespace op
