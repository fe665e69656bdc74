#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "libop/session/writing/session_writer.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {

inline constexpr uint64_t kMadeStartS = 1'714'532'400;  // 2024-05-01 03:00:00 UTC

struct MadeSamples {
  // Outermost first. "k:f" is in the kernel, "anon" is nameless code, and "..." a cut root.
  Words stack;
  uint64_t samples = 1;
  std::string application = "/bin/demo";
  MetricId event = 0;
  int32_t pid = 10;
  int32_t tid = 10;
  int32_t cpu = 0;
  uint64_t second = 0;
  uint64_t period = 1000;
  std::string thread;
  std::vector<Label> labels;
};

// A test with sessions of invented samples. Their names are saved, so they need no binaries.
class MadeSession : public testing::Test {
 protected:
  MadeSession();

  // Writes `current`; what was there becomes `previous`.
  void record(const std::vector<MadeSamples>& rows);

  Words command(Words arguments) const;
  Result try_report(const Words& arguments) const;
  // Expects success and nothing on stderr.
  std::string report(const Words& arguments) const;
  // The same without the heading, and with the blanks within each line squeezed.
  Words rows(Words arguments) const;
  // Expects status 1 and no output, and gives stderr.
  std::string refusal(const Words& arguments) const;

  TempDir directory_;
  RecordingInfo recording_;
  Ledger ledger_;  // without the samples of the rows
};

}  // namespace op::test
