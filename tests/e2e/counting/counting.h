#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "libop/base/text.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;

inline Words call(std::string_view name, Words arguments) {
  arguments.insert(arguments.begin(), tool(name));
  return arguments;
}

// The result of ocount with these arguments.
inline nlohmann::json counted(Words arguments) {
  arguments.insert(arguments.begin(), "--format=json");
  return nlohmann::json::parse(run_ok(call("ocount", arguments)));
}

inline double count_in(const nlohmann::json& result, size_t row = 0) {
  return result.at("events").at(row).at("count");
}

MATCHER_P(FailsWith, text, "exits 1 and says " + testing::PrintToString(text)) {
  return arg.status == 1 && arg.out.empty() && arg.err.find(text) != std::string::npos;
}

}  // namespace op::test
