#pragma once

#include <string>
#include <vector>

#include "libpp/compare/changes.h"
#include "libpp/output/html/page_code.h"

namespace op {

inline constexpr double kWithinNoise = -1;

// The Comparison of script/model/profile.js, which says what the fields mean. Functions are pairs.
struct PageComparison {
  std::string per;
  double scale_before = 1;
  double scale_after = 1;
  Change whole;
  double whole_noise = kWithinNoise;
  std::vector<double> self_noise;
  std::vector<double> total_noise;
  std::vector<bool> named;
};

PageComparison compare_for_page(const Diff& diff);

// Where a function has clones or parts, the page has room for the longest.
void keep_one_listing_a_pair(const Diff& diff, PageListings& listings);

}  // namespace op
