#pragma once

#include <gmock/gmock.h>

#include <list>
#include <thread>

#include "libop/session/reading/session_reader.h"
#include "tests/support/pythons.h"
#include "tests/support/recorded_stacks.h"

namespace op::test {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// Records the programs of tests/workloads/python/truths.py as an ordinary user.
class PythonSession : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS_SAMPLING(true);
    SKIP_UNLESS_INSTALLED(python());
    write_file(script_, read_file(source_path("tests/workloads/python/truths.py")));
  }
  virtual std::string python() const { return kSystemPython; }

  // `words` are operf's options, then what runs the script. `program` is the script's arguments.
  Result record_with(Words words, const Words& program, bool unprivileged = true) {
    words.insert(words.begin(), {tool("operf"), "--session-dir", dir_ / session_});
    words.push_back(script_);
    words.insert(words.end(), program.begin(), program.end());
    const Result result = run(words, {.directory = dir_.path(), .unprivileged = unprivileged});
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_THAT(result.err, Not(HasSubstr("Traceback")));
    return result;
  }
  Result record(Words options, const Words& program) {
    options.push_back(python());
    return record_with(options, program);
  }

  Result report(Words options, const char* program = "opreport") const {
    options.insert(options.begin(), {tool(program), "--session-dir", dir_ / session_});
    return run(options);
  }
  FoldedStacks folded(Words options = {}) const {
    options.emplace_back("--format=folded");
    return FoldedStacks(report(options));
  }
  // What `opreport -l` gives a function.
  double samples_of(const std::string& function, Words options = {}) const {
    options.emplace_back("-l");
    for (const std::string& line : split(report(options).out, '\n')) {
      if (line.ends_with(" " + function)) return std::stod(line);
    }
    return 0;
  }
  Ledger ledger() const {
    return read_session(dir_ / (session_ + "/samples/current")).info.ledger();
  }

  // On a busy CPU the scheduler may let a thread run on before an ordinary user can read it. How
  // often depends on the load, so what must hold there is measured against the rest.
  double share_read_in_time() const {
    const Ledger all = ledger();
    return 1 - static_cast<double>(counter(all.incidents, incident::kPythonMovedOn)) /
                   static_cast<double>(all.received);
  }

  // The share of the stacks with `inner` that have `outer` somewhere above it.
  static double share_under(const FoldedStacks& stacks, const std::string& outer,
                            const std::string& inner) {
    double under = 0;
    for (const std::string& line : split(stacks.report().out, '\n')) {
      const std::string stack = ";" + line.substr(0, line.rfind(' ')) + ";";
      const size_t at = stack.rfind(";" + inner + ";");
      if (at == stack.npos || stack.find(";" + outer + ";") >= at) continue;
      under += std::stod(line.substr(line.rfind(' ')));
    }
    return stacks.samples(inner) < 20 ? -1 : under / static_cast<double>(stacks.samples(inner));
  }
  static double own_clock(const Result& result, const std::string& key) {
    return std::stod(result.out.substr(result.out.find(key + " ") + key.size()));
  }

  void occupy_every_cpu() {
    for (unsigned cpu = 0; cpu < std::thread::hardware_concurrency(); ++cpu) {
      rivals_.emplace_back(Words{"sh", "-c", "while :; do :; done"});
    }
  }

  TempDir dir_;
  const std::string script_ = dir_ / "truths.py";
  std::string session_ = "data";
  std::list<Process> rivals_;
};

}  // namespace op::test
