#pragma once

#include <array>
#include <string>
#include <vector>

#include "libpp/compare/diff.h"
#include "libpp/output/html/page_notice.h"
#include "libpp/output/report.h"

namespace op {

// What a page says of the recording. All of it is `printable`.
struct PageHeader {
  std::string title;
  std::vector<std::array<std::string, 3>> facts;  // label, value and any explanation
  std::vector<PageNotice> notices;                // by rank

  void add(PageNotice notice);
};

// Call it once the binaries have been read, since that is when their problems come up.
PageHeader describe_for_page(const Report& report, const Diff* diff);

}  // namespace op
