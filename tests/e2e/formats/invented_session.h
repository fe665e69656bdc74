#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "libop/session/profile_builder.h"
#include "libop/session/writing/session_writer.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {

// A session of any metrics and dimensions. Its names are saved, so it needs no binary.
class InventedSession {
 public:
  // `stack` is outermost first.
  void add(const Words& stack, uint64_t samples, uint64_t weight, std::vector<Label> labels = {});
  // Appends what was added as one run.
  void record(const Metric& metric, const Dimensions& declared = {});

  std::string path(std::string_view name) const { return directory_ / name; }
  Result report(const Words& arguments, const std::string& program = "opreport") const;

 private:
  TempDir directory_;
  ProfileBuilder builder_;
  std::map<std::string, uint64_t> offsets_;
};

// The data that a page carries.
nlohmann::json page_data(const std::string& page);

}  // namespace op::test
