#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "libpp/output/report.h"

namespace op {

// The choice of one dimension's value; see Menu in script/model/profile.js. The text is
// `printable`.
struct PageMenu {
  std::string key;
  std::string title;
  std::string within;
  std::vector<std::tuple<int64_t, std::string, std::string>> options;  // value, label, detail
  std::vector<int64_t> of_context;
};

std::vector<PageMenu> page_menus(const Report& report);

}  // namespace op
