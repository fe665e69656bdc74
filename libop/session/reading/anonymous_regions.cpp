#include "libop/session/reading/anonymous_regions.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "libop/session/image_traits.h"

namespace op {

void join_anonymous_regions(Profile& profile) {
  struct Member {
    AnonymousRegion region;
    ImageId image;
  };
  std::vector<Member> members;
  for (ImageId id = 0; id < profile.images.size(); ++id) {
    const std::optional<AnonymousRegion>& region = profile.images[id].region;
    if (region && region->pid != kMerged) members.push_back({*region, id});
  }
  if (members.size() < 2) return;
  std::ranges::sort(members, {}, [](const Member& member) {
    return std::pair(member.region.pid, member.region.start);
  });

  std::vector<ImageId> new_ids(profile.images.size());
  std::iota(new_ids.begin(), new_ids.end(), 0);
  std::vector<uint64_t> shifts(profile.images.size());
  for (auto next = members.begin(); next != members.end();) {
    Member whole = *next;
    for (++next; next != members.end() && next->region.pid == whole.region.pid &&
                 next->region.start <= whole.region.end;
         ++next) {
      whole.region.end = std::max(whole.region.end, next->region.end);
      new_ids[next->image] = whole.image;
      shifts[next->image] = next->region.start - whole.region.start;
    }
    Image& image = profile.images[whole.image];
    if (image.region != whole.region) image = anonymous_image(whole.region);
  }
  for (Frame& frame : profile.frames) {
    frame.offset = frame.offset + shifts[frame.image];
    frame.image = new_ids[frame.image];
  }
}

}  // namespace op
