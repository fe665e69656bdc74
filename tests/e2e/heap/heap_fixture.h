#pragma once

#include <gmock/gmock.h>

#include <map>

#include "libop/base/text.h"
#include "libop/session/metrics/heap_metrics.h"
#include "libop/session/reading/session_reader.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

using ByFunction = std::map<std::string, uint64_t>;

inline constexpr const char* kSharedAllocators[] = {"libjemalloc.so.2", "libtcmalloc_minimal.so.4",
                                                    "libmimalloc.so.2"};

class HeapTest : public testing::Test {
 protected:
  void SetUp() override { SKIP_UNLESS_SAMPLING(); }

  std::string workload(const std::string& source, const Words& flags = {}) const {
    Words all = {"-g", "-pthread"};
    all.insert(all.end(), flags.begin(), flags.end());
    return compile("heap/" + source, dir_ / Path(source).stem().native(), all);
  }
  static bool has_library(const std::string& name) {
    return run({"true"}, {.environment = {"LD_PRELOAD=" + name}}).err.empty();
  }

  Words command(const char* name, const Words& arguments) const {
    Words words{tool(name), "--session-dir", dir_ / "data"};
    words.insert(words.end(), arguments.begin(), arguments.end());
    return words;
  }
  // `preload` is the user's own, for the command alone: operf may be built with a sanitizer.
  Result record(const std::string& option, Words words, const std::string& preload = "") const {
    if (!preload.empty()) {
      words.insert(words.begin(),
                   {"sh", "-c", R"(LD_PRELOAD="$LD_PRELOAD:$0" exec "$@")", preload});
    }
    words.insert(words.begin(), {option, "--exit-status"});
    return run(command("operf", words));
  }
  std::string report(const Words& arguments) const {
    return run_ok(command("opreport", arguments));
  }

  // By the innermost frame.
  ByFunction amounts(const std::string& metric, Words arguments = {}) const {
    arguments.insert(arguments.end(), {"--format=folded", "event:" + metric});
    ByFunction found;
    for (const std::string& line : split(run(command("opreport", arguments)).out, '\n')) {
      const size_t name = line.rfind(';') + 1;
      const size_t blank = line.rfind(' ');
      found[line.substr(name, blank - name)] += std::stoull(line.substr(blank));
    }
    return found;
  }
  static uint64_t sum_of(const ByFunction& amounts) {
    uint64_t sum = 0;
    for (const auto& [name, amount] : amounts) sum += amount;
    return sum;
  }

  Ledger ledger() const {
    Ledger read = read_outline(dir_ / "data/samples/current").info.ledger();
    EXPECT_TRUE(read.balances()) << format_ledger(read);
    return read;
  }

  TempDir dir_;
};

}  // namespace op::test
