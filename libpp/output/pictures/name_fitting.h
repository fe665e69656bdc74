#pragma once

#include <string>
#include <string_view>

// Where a name does not fit, the pictures give up its scope before the function's own name.
namespace op {

// What precedes the function's own name: "ns::Tree::" of "ns::Tree::find(long)". A lambda's own
// name starts at the function that holds it.
std::string_view scope_of_name(std::string_view name);

// At most `room` characters, as fitName() in html/script/model/name_search.js gives.
std::string fit_name(std::string_view name, size_t room);

// The length that JavaScript gives valid UTF-8.
size_t utf16_length(std::string_view text);

}  // namespace op
