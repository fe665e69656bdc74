#include "libop/session/image_traits.h"

#include "tests/unit/libop/session/session_fixture.h"

namespace op::test {
namespace {

struct StoredImages : SessionFixture {
  Image written_and_read(const Image& image) {
    Profile batch = one_count("/app", 3);
    batch.frames[0].image = batch.images.size();
    batch.images.push_back(image);
    SessionWriter writer(directory, recording, {});
    flush_attributed(writer, batch);
    const Profile profile = read().profile;
    return profile.images.at(profile.frames.at(0).image);
  }
};

constexpr AnonymousRegion kSomeRegion = {7, RuntimeAddress(0x1000), RuntimeAddress(0x3000)};

TEST_F(StoredImages, ARegionDoesNotDependOnThePath) {
  const Image image{.kind = ImageKind::anonymous, .path = "/code", .region = kSomeRegion};
  EXPECT_EQ(written_and_read(image), image);
}

TEST_F(StoredImages, ARegionThatWasNotStoredComesFromThePath) {
  EXPECT_EQ(written_and_read({ImageKind::anonymous, "anon (tgid:7 range:0x1000-0x3000)"}),
            anonymous_image(kSomeRegion));
  EXPECT_EQ(region_in_path("[heap] (tgid:7 range:0x1000-0x3000)"), kSomeRegion);
  EXPECT_EQ(region_in_path("anon (tgid:7 range:0x1000-"), std::nullopt);
  EXPECT_EQ(region_in_path("anon"), std::nullopt);
}

TEST_F(StoredImages, MarkersComeBackByName) {
  EXPECT_EQ(written_and_read(marker_image(ImageKind::unsampled)).path, "[unsampled]");
  EXPECT_EQ(written_and_read(marker_image(ImageKind::guest)).path, "[guest]");
  EXPECT_EQ(image_kind_numbered(200), std::nullopt);
}

TEST(ImageTraitsTable, AKernelsRowDependsOnItsPath) {
  EXPECT_FALSE(names_a_file({ImageKind::kernel, kKallsyms}));
  EXPECT_FALSE(names_a_file({ImageKind::kernel, kNoVmlinux}));
  EXPECT_TRUE(names_a_file({ImageKind::kernel, "/boot/vmlinux"}));
  EXPECT_TRUE(traits_of({ImageKind::unknown, "[truncated]"}).is_marker);
}

}  // namespace
}  // namespace op::test
