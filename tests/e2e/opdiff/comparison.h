#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {

// Runs the tools in a directory of its own.
class ComparisonTest : public testing::Test {
 protected:
  Result run_tool(const std::string& name, Words arguments) const {
    arguments.insert(arguments.begin(), tool(name));
    return run(arguments, {.directory = directory.path()});
  }
  Result opdiff(const Words& arguments) const { return run_tool("opdiff", arguments); }

  nlohmann::json compare(Words arguments) const {
    arguments.insert(arguments.begin(), {tool("opdiff"), "--format=json"});
    return nlohmann::json::parse(run_ok(arguments, {.directory = directory.path()}));
  }

  static nlohmann::json row(const nlohmann::json& report, const std::string& symbol) {
    for (const nlohmann::json& each : report["rows"]) {
      if (each["symbol"] == symbol) return each;
    }
    throw std::runtime_error("no row for " + symbol + " in " + report.dump());
  }

  static Words symbols(const nlohmann::json& report) {
    Words names;
    for (const nlohmann::json& each : report["rows"]) names.push_back(each["symbol"]);
    return names;
  }

  TempDir directory;
};

}  // namespace op::test
