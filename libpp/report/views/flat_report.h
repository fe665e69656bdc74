#pragma once

#include <string_view>
#include <vector>

#include "libpp/report/resolved_profile.h"
#include "libpp/report/views/call_paths.h"

namespace op {

enum class SortKey { vma, sample, symbol, debug, image, application, total };

// The words of --sort. Throws Error.
SortKey parse_sort_key(std::string_view word);

struct RowOrder {
  std::vector<SortKey> keys;  // then: sample, image, application, symbol, address
  bool reverse = false;
  bool long_names = false;  // images sort by the name that is shown
};

struct FlatOptions {
  bool inclusive = false;  // needs a profile resolved with `callers`
  bool details = false;
  bool locations = false;  // each row's source line will be asked for
  double threshold = 0;    // percent, in any class; of the total if `inclusive`
  RowOrder order;
};

// The samples at one address.
struct Detail {
  LinkAddress address;
  SourceLine line;
  Amounts amounts;
};

// A function, as run by one application.
struct FlatRow {
  ImageId application = 0;  // the one that is charged
  FunctionId function = 0;
  Amounts self;
  Amounts total;                // with its callees, once per sample; only if `inclusive`
  std::vector<Detail> details;  // by address
};

struct FlatReport {
  std::vector<FlatRow> rows;
  Amounts totals;  // what the shares are of
};

FlatReport build_flat_report(const ResolvedProfile& profile, const FlatOptions& options);

}  // namespace op
