#pragma once

#include <string>
#include <string_view>

// Each cuts a demangled name down to its scopes and its own name. One whose brackets do not pair
// up comes back as it is.
namespace op {

// "void ns::Tree<int>::find<long>(long) const" gives "ns::Tree::find". It serves D too.
std::string brief_cpp_name(std::string_view name);
// "<Vec<T> as Drop>::drop" gives "<Vec as Drop>::drop"
std::string brief_rust_name(std::string_view name);
// "main.Map[go.shape.int]" gives "main.Map[...]", as Go's own tracebacks do
std::string brief_go_name(std::string_view name);

// Debug information names some inlined templates without mangling: "sort<int*>".
bool is_bare_template(std::string_view name);

}  // namespace op
