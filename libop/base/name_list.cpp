#include "libop/base/name_list.h"

#include "libop/base/text.h"

namespace op {

void append_symbol_names(std::string_view list, std::vector<std::string>& names) {
  std::string name;
  const auto finish_name = [&] {
    if (!trim(name).empty()) names.emplace_back(trim(name));
    name.clear();
  };
  int depth = 0;
  for (size_t i = 0; i < list.size(); ++i) {
    const char c = list[i];
    const bool is_operator = name.ends_with("operator") || name.ends_with("operator<");
    if (c == '(' || (c == '<' && !is_operator)) ++depth;
    if ((c == ')' || c == '>') && depth > 0) --depth;
    if (list.substr(i, 2) == "\\,") {
      name += list[++i];
    } else if (c == ',' && depth == 0) {
      finish_name();
    } else {
      name += c;
    }
  }
  finish_name();
}

}  // namespace op
