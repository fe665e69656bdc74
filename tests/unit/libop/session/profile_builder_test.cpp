#include "libop/session/profile_builder.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace op {
namespace {

// By a stack's offsets, innermost first, and then the root that it ends in.
using SamplesByPath = std::map<std::vector<uint64_t>, uint64_t>;

void add_paths_of(const Profile& profile, SamplesByPath& paths) {
  for (const Count& count : profile.counts) {
    std::vector<uint64_t> path;
    StackId id = count.stack;
    for (; !is_root(id); id = profile.stacks[id].parent) {
      path.push_back(profile.frames[profile.stacks[id].frame].offset.value);
    }
    path.push_back(id);
    paths[path] += count.samples;
  }
}

Profile random_profile(unsigned seed) {
  std::mt19937 random(seed);
  ProfileBuilder builder;
  const ImageId image = builder.image({.path = "/bin/program"});
  const ContextId context = builder.context({.application = image});
  for (int sample = 0; sample < 60'000; ++sample) {
    StackId stack = random() % 8 == 0 ? kTruncatedRoot : kStackRoot;
    for (auto depth = 1 + random() % 4; depth > 0; --depth) {
      const FileOffset offset{random() % (40 + seed)};
      stack = builder.stack(stack, builder.frame({.image = image, .offset = offset}));
    }
    builder.add(Count{.stack = stack, .context = context, .samples = 1});
  }
  return std::move(builder).finish();
}

// So large that known rows are looked up ahead.
TEST(ProfileBuilder, LargeProfilesThatOverlapKeepEachStackOnce) {
  ProfileBuilder builder;
  SamplesByPath expected;
  for (const unsigned seed : {1, 2, 3, 1}) {
    const Profile part = random_profile(seed);
    add_paths_of(part, expected);
    builder.add(part);
  }
  builder.combine();
  SamplesByPath joined;
  add_paths_of(builder.profile(), joined);
  EXPECT_TRUE(joined == expected);
  EXPECT_EQ(builder.profile().counts.size(), expected.size());
}

}  // namespace
}  // namespace op
