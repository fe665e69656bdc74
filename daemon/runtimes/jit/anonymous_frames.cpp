#include "daemon/runtimes/jit/anonymous_frames.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

#include "libop/session/stack_index.h"

namespace op {
namespace {

// Tells, without walking whole stacks, which frames of a profile are anonymous.
class AnonymousIndex {
 public:
  explicit AnonymousIndex(const Profile& profile) : profile_(profile) {
    const auto has_region = [](const Image& image) { return image.region.has_value(); };
    if (std::none_of(profile.images.begin(), profile.images.end(), has_region)) return;
    touches_.reserve(profile.stacks.size());
    for (const Stack& stack : profile.stacks) {
      touches_.push_back(has_region(profile.images[profile.frames[stack.frame].image]) ||
                         touches(stack.parent));
    }
  }

  // Whether this frame or one of its callers is.
  bool touches(StackId stack) const { return stack < touches_.size() && touches_[stack]; }

  std::optional<AnonymousHit> hit(const Count& count, StackId stack) const {
    const Frame& frame = profile_.frames[profile_.stacks[stack].frame];
    const std::optional<AnonymousRegion>& region = profile_.images[frame.image].region;
    if (!region) return std::nullopt;
    const Context& context = profile_.contexts[count.context];
    return AnonymousHit{context.pid != kMerged ? context.pid : region->pid, context.application,
                        region->start + frame.lookup_offset().value, count.begin_ns,
                        count.begin_ns + std::max<uint64_t>(count.span_ns, 1)};
  }

 private:
  const Profile& profile_;
  std::vector<bool> touches_;  // by StackId
};

// Adds JIT images, and their frames and stacks, to a profile.
class JitImageAppender {
 public:
  explicit JitImageAppender(Profile& profile) : profile_(profile) {}

  FrameId frame(const JitName& name, bool is_return_address) {
    const auto next_id = static_cast<ImageId>(profile_.images.size());
    NewImage& image = images_.try_emplace(name.pid, NewImage{next_id}).first->second;
    if (image.id == next_id) {
      profile_.images.push_back({.kind = ImageKind::jit, .path = fmt::format("{}.jo", name.pid)});
    }
    image.symbols.try_emplace(name.symbol->offset, name.symbol);
    const Frame frame{image.id, name.offset + (is_return_address ? 1 : 0), is_return_address};
    const auto [entry, is_new] =
        frames_.try_emplace({frame.image, frame.offset, is_return_address}, profile_.frames.size());
    if (is_new) profile_.frames.push_back(frame);
    return entry->second;
  }

  StackId stack(StackId parent, FrameId frame) {
    return stacks_.find_or_add(profile_.stacks, {parent, frame});
  }

  void finish() {
    for (const auto& [pid, image] : images_) {
      for (const auto& [offset, symbol] : image.symbols) {
        profile_.images[image.id].symbols.push_back(*symbol);
      }
    }
  }

 private:
  struct NewImage {
    ImageId id;
    std::map<FileOffset, const SavedSymbol*> symbols;
  };

  Profile& profile_;
  std::map<int32_t, NewImage> images_;  // by pid
  absl::flat_hash_map<std::tuple<ImageId, FileOffset, bool>, FrameId> frames_;
  StackIndex stacks_;
};

}  // namespace

void visit_anonymous_frames(const Profile& profile,
                            const std::function<void(const AnonymousHit&)>& visit) {
  const AnonymousIndex index(profile);
  for (const Count& count : profile.counts) {
    for (StackId stack = count.stack; index.touches(stack); stack = profile.stacks[stack].parent) {
      if (const std::optional<AnonymousHit> hit = index.hit(count, stack)) visit(*hit);
    }
  }
}

void name_anonymous_frames(Profile& profile, int32_t pid, uint64_t bucket_ns,
                           const std::function<JitName(const AnonymousHit&)>& name) {
  const AnonymousIndex index(profile);
  JitImageAppender image(profile);
  std::vector<FrameId> frames;  // innermost first
  for (Count& count : profile.counts) {
    const int32_t owner = profile.contexts[count.context].pid;
    if (owner != pid && owner != kMerged) continue;
    size_t anonymous = 0;
    size_t named = 0;
    frames.clear();
    StackId stack = count.stack;
    for (; index.touches(stack); stack = profile.stacks[stack].parent) {
      FrameId& frame = frames.emplace_back(profile.stacks[stack].frame);
      const std::optional<AnonymousHit> hit = index.hit(count, stack);
      if (!hit) continue;
      ++anonymous;
      const JitName found = hit->pid == pid ? name(*hit) : JitName{};
      if (found.symbol == nullptr) continue;
      ++named;
      frame = image.frame(found, profile.frames[frame].is_return_address);
    }
    if (named == 0) continue;
    for (; !frames.empty(); frames.pop_back()) stack = image.stack(stack, frames.back());
    count.stack = stack;
    if (named == anonymous && count.begin_ns % bucket_ns + count.span_ns <= bucket_ns) {
      count.begin_ns -= count.begin_ns % bucket_ns;
      count.span_ns = bucket_ns;
    }
  }
  image.finish();
}

}  // namespace op
