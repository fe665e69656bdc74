#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace op::python {

// The classes and functions of a source file. Before 3.11 a code object knows only its bare name,
// and this supplies the rest of "Class.method".
class Outline {
 public:
  explicit Outline(std::string_view source);

  // `name` itself unless the file defines that there, or it is one such as <lambda>.
  std::string qualify(std::string_view name, uint32_t first_line) const;

 private:
  static constexpr size_t kTopLevel = SIZE_MAX;
  struct Scope {
    std::string name;
    bool is_class = false;
    size_t indent = 0;
    size_t parent = kTopLevel;
  };
  struct Statement {
    size_t scope = kTopLevel;    // that it is in
    size_t defined = kTopLevel;  // that it opens or decorates
  };

  void add_statement(uint32_t line, std::string_view text);

  std::vector<Scope> scopes_;
  std::map<uint32_t, Statement> statements_;  // by first line
  size_t open_ = kTopLevel;
};

}  // namespace op::python
