#pragma once

#include <gmock/gmock.h>

#include <map>
#include <memory>
#include <string>

#include "libop/base/text.h"
#include "libop/session/reading/session_reader.h"
#include "tests/support/command.h"
#include "tests/support/toy_jit.h"

namespace op::test {

// Records a runtime with operf, and looks at the session.
class JitTest : public testing::Test {
 protected:
  static constexpr double kSamplesPerSecond = 2000;

  void SetUp() override { SKIP_UNLESS_SAMPLING(); }

  Words operf(const Words& flags, const Words& command) const {
    Words words = {tool("operf"), "-e", "CPU_CLOCK:500000:0:0:1"};
    words.insert(words.end(), flags.begin(), flags.end());
    words.insert(words.end(), command.begin(), command.end());
    return words;
  }

  Result record(const Words& command, const Words& flags = {}) {
    Result result = run(operf(flags, command), {.directory = directory_.path()});
    take(result);
    return result;
  }

  void take(const Result& result) {
    EXPECT_EQ(result.status, 0) << result;
    litter_ = std::make_unique<JitLitter>(result.out);
    session_ = read_session(directory_ / "oprofile_data/samples/current");
    EXPECT_TRUE(session_.info.ledger().balances());
  }

  Words toy(Words steps) const {
    steps.insert(steps.begin(), compile_with_agent("toy_jit", directory_.path()));
    return steps;
  }

  // CPU time by JIT function, and under "anon" that of nameless code.
  std::map<std::string, double> seconds() const {
    const Profile& profile = session_.profile;
    std::map<std::string, double> totals;
    for (const Count& count : profile.counts) {
      const Frame& frame = profile.frames[profile.stacks[count.stack].frame];
      const Image& image = profile.images[frame.image];
      const double time = static_cast<double>(count.samples) / kSamplesPerSecond;
      if (image.kind == ImageKind::anonymous) totals["anon"] += time;
      if (image.kind != ImageKind::jit) continue;
      const SavedSymbol* symbol = find_saved_symbol(image, frame.offset);
      totals[symbol != nullptr ? symbol->name : "no symbol"] += time;
    }
    return totals;
  }

  static auto about(double expected) {
    return testing::DoubleNear(expected, 0.15 * expected + 0.01);
  }

  std::string report(const std::string& program, Words arguments) const {
    arguments.insert(arguments.begin(), tool(program));
    return run_ok(arguments, {.directory = directory_.path()});
  }

  // The row of the hottest symbol.
  std::string top_row() const { return split(report("opreport", {"-l", "-n"}), '\n').at(0); }

  TempDir directory_;
  std::unique_ptr<JitLitter> litter_;
  Session session_;
};

}  // namespace op::test
