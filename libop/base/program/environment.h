#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace op {

// The variables that a command will start with.
class Environment {
 public:
  static Environment of_this_process();

  std::optional<std::string> get(std::string_view name) const;
  void set(std::string_view name, std::string_view value);
  // For a variable that holds a list, which may not be set yet.
  void prepend(std::string_view name, std::string_view item, char separator);

  const std::vector<std::string>& entries() const { return entries_; }  // NAME=VALUE

 private:
  std::vector<std::string> entries_;
};

}  // namespace op
