#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "libop/session/profile_builder.h"
#include "libpp/report/views/call_graph.h"
#include "libpp/report/views/tree_report.h"
#include "libpp/select/classes.h"

namespace op::test {
namespace {

// Samples by class and by a string of functions, each of which is named by one letter.
using Tally = std::map<std::pair<ClassId, std::string>, uint64_t>;

// Random stacks over few functions, so that most of them recur, to be counted the slow way too.
class RandomStacks : public testing::TestWithParam<unsigned> {
 protected:
  ResolvedProfile make_profile(const std::vector<std::string>& included = {}) {
    Image image{.kind = ImageKind::jit, .path = "1.jo"};
    for (char name = 'a'; name <= 'd'; ++name) {
      image.symbols.push_back({FileOffset(image.symbols.size() * 16), 16, {name}});
    }
    ProfileBuilder builder;
    const ImageId id = builder.image(image);
    std::mt19937 random(GetParam());
    for (uint32_t i = 0; i < 200; ++i) {
      StackId stack = kStackRoot;
      std::string names;
      for (size_t depth = 1 + random() % 8; depth > 0; --depth) {
        const uint64_t offset = random() % 64;
        stack = builder.stack(stack, builder.frame({id, FileOffset(offset)}));
        names += static_cast<char>('a' + offset / 16);
      }
      const uint64_t samples = 1 + random() % 5;
      builder.add(Count{i % 2, stack, builder.context({id}), 0, 0, samples, samples});
      stacks_[{i % 2, names}] += samples;
    }
    Selection selection{.directories = {""}, .profile = std::move(builder).finish()};
    selection.info.metrics.resize(2);
    selection.dimensions = built_in_dimensions();
    assign_classes(selection);
    return {std::move(selection), {.include_symbols = included}, {.callers = true}};
  }

  // Each sample adds one to every distinct string that `parts_of` finds in its stack.
  template <typename PartsOf>
  Tally tally(PartsOf parts_of) const {
    Tally result;
    for (const auto& [key, samples] : stacks_) {
      for (const std::string& part : parts_of(key.second)) result[{key.first, part}] += samples;
    }
    return result;
  }

  Tally substrings(size_t length) const {
    return tally([&](const std::string& stack) {
      std::set<std::string> parts;
      for (size_t i = 0; i + length <= stack.size(); ++i) parts.insert(stack.substr(i, length));
      return parts;
    });
  }

  static void add(Tally& result, const std::string& names, const Amounts& amounts) {
    for (const Amounts::Entry& entry : amounts) {
      EXPECT_TRUE(result.try_emplace({entry.sample_class, names}, entry.amount.samples).second);
    }
  }

  void check_tree(TreeDirection direction, const std::string& top) {
    stacks_.clear();
    const ResolvedProfile profile = top.empty() ? make_profile() : make_profile({top});
    Tally found;
    std::string path;
    TreeReport(profile, {direction}).walk([&](const TreeReport::Row& row) {
      path = path.substr(0, row.depth) + profile.name(*row.function);
      add(found, path, row.total);
      return true;
    });
    const auto prefixes = [&](std::string stack) {
      if (direction == TreeDirection::callers) std::reverse(stack.begin(), stack.end());
      std::set<std::string> parts;
      for (stack.erase(0, stack.find(top)); !stack.empty(); stack.pop_back()) parts.insert(stack);
      return parts;
    };
    EXPECT_EQ(found, tally(prefixes));
  }

  Tally stacks_;
};

TEST_P(RandomStacks, TotalsAndCallsCountOncePerSample) {
  const ResolvedProfile profile = make_profile();
  Tally totals;
  for (const FlatRow& row : build_flat_report(profile, {.inclusive = true}).rows) {
    add(totals, profile.name(row.function), row.total);
  }
  EXPECT_EQ(totals, substrings(1));

  const CallGraph graph = build_call_graph(profile, {});
  const auto name = [&](uint32_t node) { return profile.name(graph.nodes[node].row.function); };
  Tally callers;
  Tally callees;
  for (const uint32_t block : graph.blocks) {
    for (const CallGraph::Call& call : graph.nodes[block].callers) {
      add(callers, name(call.node) + name(block), *call.amounts);
    }
    for (const CallGraph::Call& call : graph.nodes[block].callees) {
      if (!call.is_self) add(callees, name(block) + name(call.node), *call.amounts);
    }
  }
  EXPECT_EQ(callers, substrings(2));
  EXPECT_EQ(callees, substrings(2));
}

TEST_P(RandomStacks, TreesHaveEveryPathOnce) {
  for (const TreeDirection direction : {TreeDirection::callees, TreeDirection::callers}) {
    check_tree(direction, "");
    check_tree(direction, "b");
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomStacks, testing::Range(1u, 5u));

}  // namespace
}  // namespace op::test
