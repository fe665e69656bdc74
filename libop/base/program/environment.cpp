#include "libop/base/program/environment.h"

#include <unistd.h>

namespace op {

Environment Environment::of_this_process() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry)
    environment.entries_.emplace_back(*entry);
  return environment;
}

std::optional<std::string> Environment::get(std::string_view name) const {
  const std::string start = std::string(name) + '=';
  for (const std::string& entry : entries_) {
    if (entry.starts_with(start)) return entry.substr(start.size());
  }
  return std::nullopt;
}

void Environment::set(std::string_view name, std::string_view value) {
  const std::string start = std::string(name) + '=';
  std::erase_if(entries_, [&](const std::string& entry) { return entry.starts_with(start); });
  entries_.push_back(start + std::string(value));
}

void Environment::prepend(std::string_view name, std::string_view item, char separator) {
  const std::string rest = get(name).value_or("");
  set(name, std::string(item) + (rest.empty() ? "" : separator + rest));
}

}  // namespace op
