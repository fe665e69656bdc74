#include "libop/session/reading/anonymous_regions.h"

#include <gmock/gmock.h>

#include "libop/session/image_traits.h"

namespace op::test {
namespace {

TEST(AnonymousRegions, ThoseOfOneProcessThatOverlapOrTouchAreJoinedAndAddressesStay) {
  Profile profile;
  const auto add = [&](int32_t pid, uint64_t start, uint64_t end) {
    profile.frames.push_back({static_cast<ImageId>(profile.images.size()), FileOffset(8)});
    profile.images.push_back(anonymous_image({pid, RuntimeAddress(start), RuntimeAddress(end)}));
  };
  add(1, 0x2000, 0x3000);
  add(1, 0x1000, 0x4000);
  add(2, 0x1000, 0x2000);
  add(1, 0x4000, 0x5000);
  add(1, 0x6000, 0x7000);
  join_anonymous_regions(profile);

  std::vector<std::pair<std::string, uint64_t>> found;
  for (const Frame& frame : profile.frames) {
    const Image& image = profile.images[frame.image];
    found.emplace_back(image.path, image.region->start.value + frame.offset.value);
  }
  EXPECT_EQ(found, (decltype(found){{"anon (tgid:1 range:0x1000-0x5000)", 0x2008},
                                    {"anon (tgid:1 range:0x1000-0x5000)", 0x1008},
                                    {"anon (tgid:2 range:0x1000-0x2000)", 0x1008},
                                    {"anon (tgid:1 range:0x1000-0x5000)", 0x4008},
                                    {"anon (tgid:1 range:0x6000-0x7000)", 0x6008}}));
}

}  // namespace
}  // namespace op::test
