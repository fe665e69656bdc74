#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <vector>

#include "libpp/report/inlined_copies.h"
#include "libpp/report/views/flat_report.h"

namespace op {

// Finds or makes the row of each function and charged application.
class RowTable {
 public:
  explicit RowTable(const ResolvedProfile& profile)
      : profile_(profile),
        principals_(principal_functions(profile)),
        latest_(profile.function_count()),
        first_rows_(profile.function_count(), kNoRow) {
    rows_.reserve(profile.function_count());
  }

  // `application` is the executable that ran.
  uint32_t row_of(ImageId application, FunctionId function) {
    Latest& latest = latest_[function];
    if (latest.application != application)
      latest = {application, look_up(application, principals_[function])};
    return latest.row;
  }

  // Gives each row its `self` and `total`, and says which row each node of `paths` belongs to.
  std::vector<uint32_t> add_paths(const CallPaths& paths);

  std::vector<FlatRow>& rows() { return rows_; }

 private:
  static constexpr uint32_t kNoRow = 0xffffffff;
  struct Latest {
    ImageId application = ~ImageId{0};
    uint32_t row = 0;
  };

  uint32_t look_up(ImageId application, FunctionId function);

  const ResolvedProfile& profile_;
  std::vector<FunctionId> principals_;
  std::vector<FlatRow> rows_;
  std::vector<Latest> latest_;        // by function; most profiles have one application
  std::vector<uint32_t> first_rows_;  // by function
  absl::flat_hash_map<std::pair<ImageId, FunctionId>, uint32_t> other_rows_;
};

// A row to be sorted, with the profile that it is from.
struct RowRef {
  const ResolvedProfile* profile;
  const FlatRow* row;
};

// The numbers below `rows`, in the order that `options` asks for.
std::vector<uint32_t> sorted_order(size_t rows, const std::function<RowRef(size_t)>& row_at,
                                   const FlatOptions& options);

}  // namespace op
