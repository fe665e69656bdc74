#include "libop/session/profile_builder.h"

#include <algorithm>
#include <numeric>

namespace op {
namespace {

constexpr uint32_t kNotCopied = 0xfffffffd;
constexpr size_t kRowsPrefetchedAhead = 16;
constexpr size_t kMostRunsInCache = 30'000;

template <typename Index, typename Row>
uint32_t intern(Index& index, typename Index::key_type key, std::vector<Row>& table,
                const Row& row) {
  const auto [entry, is_new] = index.try_emplace(std::move(key), table.size());
  if (is_new) table.push_back(row);
  return entry->second;
}

void add_symbols(std::vector<SavedSymbol>& to, const std::vector<SavedSymbol>& from) {
  const auto before = [](const SavedSymbol& a, const SavedSymbol& b) {
    return a.offset < b.offset;
  };
  const auto known = std::ssize(to);
  for (const SavedSymbol& symbol : from) {
    const auto [first, last] = std::equal_range(to.begin(), to.begin() + known, symbol, before);
    const auto same_name = [&](const SavedSymbol& other) { return other.name == symbol.name; };
    if (std::none_of(first, last, same_name)) to.push_back(symbol);
  }
  if (std::ssize(to) > known) std::inplace_merge(to.begin(), to.begin() + known, to.end(), before);
}

// The stacks' numbers, each after all that are less deep.
std::vector<StackId> stacks_by_depth(const std::vector<Stack>& stacks) {
  std::vector<uint32_t> depths(stacks.size());
  std::vector<size_t> starts(1);
  for (StackId id = 0; id < stacks.size(); ++id) {
    depths[id] = is_root(stacks[id].parent) ? 0 : depths[stacks[id].parent] + 1;
    if (depths[id] + 1 == starts.size()) starts.push_back(0);
    ++starts[depths[id] + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<StackId> order(stacks.size());
  for (StackId id = 0; id < stacks.size(); ++id) order[starts[depths[id]]++] = id;
  return order;
}

}  // namespace

// Copies rows of another profile into a builder when they are first asked for.
class ProfileBuilder::Copier {
 public:
  Copier(const Profile& from, ProfileBuilder& to)
      : from_(from),
        to_(to),
        images_(from.images.size(), kNotCopied),
        frames_(from.frames.size(), kNotCopied),
        stacks_(from.stacks.size(), kNotCopied),
        contexts_(from.contexts.size(), kNotCopied) {
    if (to.stacks_.runs() <= kMostRunsInCache) return;
    find_known_frames();
    find_known_stacks();
  }

  FrameId frame(FrameId id) {
    if (frames_[id] != kNotCopied) return frames_[id];
    Frame copy = from_.frames[id];
    copy.image = image(copy.image);
    return frames_[id] = to_.frame(copy);
  }

  // Asked for a few counts ahead, the sampled frame is in the cache when its turn comes.
  void prefetch(const Count& count) const {
    if (stacks_[count.stack] != kNotCopied) return;
    to_.frames_.prefetch(key_of_copy(from_.stacks[count.stack].frame));
  }

  StackId stack(StackId id) {
    if (from_.stacks[id].parent == kStackRoot) {
      return to_.stack(kStackRoot, frame(from_.stacks[id].frame));
    }
    for (; !is_root(id) && stacks_[id] == kNotCopied; id = from_.stacks[id].parent) {
      pending_.push_back(id);
    }
    StackId copy = is_root(id) ? id : stacks_[id];
    for (; !pending_.empty(); pending_.pop_back()) {
      const StackId child = pending_.back();
      copy = stacks_[child] = to_.stack(copy, frame(from_.stacks[child].frame));
    }
    return copy;
  }

  ContextId context(ContextId id) {
    if (contexts_[id] != kNotCopied) return contexts_[id];
    Context copy = from_.contexts[id];
    copy.application = image(copy.application);
    return contexts_[id] = to_.context(copy);
  }

 private:
  FrameKey key_of_copy(FrameId id) const {
    Frame copy = from_.frames[id];
    copy.image = images_[copy.image];
    return key_of(copy);
  }

  // In a large profile each step down a stack misses the cache, and must wait for the step before.
  // So the rows that the builder has already are found first, in an order that can be prefetched.
  void find_known_frames() {
    for (ImageId id = 0; id < images_.size(); ++id) {
      if (to_.images_.contains(key_of(from_.images[id]))) image(id);
    }
    for (FrameId id = 0; id < frames_.size(); ++id) {
      const size_t coming = id + kRowsPrefetchedAhead;
      if (coming < frames_.size()) to_.frames_.prefetch(key_of_copy(coming));
      const auto found = to_.frames_.find(key_of_copy(id));
      if (found != to_.frames_.end()) frames_[id] = found->second;
    }
  }

  StackId stack_of_one_frame(FrameId frame) const {
    return frame < to_.stacks_of_one_frame_.size() ? to_.stacks_of_one_frame_[frame] : kNotCopied;
  }

  void find_known_stacks() {
    const auto copy_of = [&](StackId id) {
      const auto [parent, frame] = from_.stacks[id];
      return Stack{is_root(parent) ? parent : stacks_[parent], frames_[frame]};
    };
    const std::vector<Stack>& known = to_.profile_.stacks;
    const std::vector<StackId> order = stacks_by_depth(from_.stacks);
    for (size_t place = 0; place < order.size(); ++place) {
      const size_t coming = place + kRowsPrefetchedAhead;
      if (coming < order.size()) to_.stacks_.prefetch(known, copy_of(order[coming]));
      const Stack wanted = copy_of(order[place]);
      if (wanted.parent == kNotCopied || wanted.frame == kNotCopied) continue;
      stacks_[order[place]] = wanted.parent == kStackRoot
                                  ? stack_of_one_frame(wanted.frame)
                                  : to_.stacks_.find(known, wanted).value_or(kNotCopied);
    }
  }

  ImageId image(ImageId id) {
    if (images_[id] == kNotCopied) images_[id] = to_.image(from_.images[id]);
    return images_[id];
  }

  const Profile& from_;
  ProfileBuilder& to_;
  std::vector<uint32_t> images_, frames_, stacks_, contexts_;
  std::vector<StackId> pending_;
};

ProfileBuilder::ImageKey ProfileBuilder::key_of(const Image& image) {
  const ImageIdentity& identity = image.identity;
  return {image.kind,     image.path,      identity.build_id, identity.size, identity.content_hash,
          identity.inode, identity.mtime_s};
}

ImageId ProfileBuilder::image(const Image& image) {
  const size_t known = profile_.images.size();
  const ImageId id = intern(images_, key_of(image), profile_.images, image);
  if (id < known) add_symbols(profile_.images[id].symbols, image.symbols);
  profile_.images[id].is_interpreter |= image.is_interpreter;
  return id;
}

FrameId ProfileBuilder::frame(const Frame& frame) {
  return intern(frames_, key_of(frame), profile_.frames, frame);
}

StackId ProfileBuilder::stack(StackId parent, FrameId frame) {
  if (parent == kStackRoot) {
    if (frame >= stacks_of_one_frame_.size()) stacks_of_one_frame_.resize(frame + 1, kNotCopied);
    StackId& id = stacks_of_one_frame_[frame];
    if (id != kNotCopied) return id;
    profile_.stacks.push_back({parent, frame});
    return id = profile_.stacks.size() - 1;
  }
  return stacks_.find_or_add(profile_.stacks, {parent, frame});
}

ContextId ProfileBuilder::context(const Context& context) {
  return intern(contexts_, context, profile_.contexts, context);
}

void ProfileBuilder::add(const Profile& other) {
  Copier copier(other, *this);
  if (profile_.stacks.empty()) profile_.stacks.reserve(other.stacks.size());
  if (profile_.counts.empty()) profile_.counts.reserve(other.counts.size());
  for (Count count : other.counts) {
    count.stack = copier.stack(count.stack);
    count.context = copier.context(count.context);
    add(count);
  }
  for (const Arc& arc : other.arcs) {
    add(Arc{arc.metric, copier.context(arc.context), copier.frame(arc.caller),
            copier.frame(arc.callee), arc.samples});
  }
}

void ProfileBuilder::adopt(Profile& other) {
  Copier copier(other, *this);
  for (size_t row = 0; row < other.counts.size(); ++row) {
    const size_t coming = row + kRowsPrefetchedAhead;
    if (coming < other.counts.size()) copier.prefetch(other.counts[coming]);
    Count& count = other.counts[row];
    count.stack = copier.stack(count.stack);
    count.context = copier.context(count.context);
  }
}

void ProfileBuilder::combine() {
  combine_counts(profile_.counts);
}

Profile ProfileBuilder::finish() && {
  return std::exchange(*this, {}).profile_;
}

void combine_counts(std::vector<Count>& counts) {
  const auto key = [](const Count& count) {
    return std::tie(count.metric, count.context, count.stack, count.begin_ns, count.span_ns);
  };
  std::sort(counts.begin(), counts.end(),
            [&](const Count& a, const Count& b) { return key(a) < key(b); });
  size_t kept = 0;
  for (const Count& count : counts) {
    if (kept > 0 && key(counts[kept - 1]) == key(count)) {
      counts[kept - 1].samples += count.samples;
      counts[kept - 1].weight += count.weight;
    } else {
      counts[kept++] = count;
    }
  }
  counts.resize(kept);
}

}  // namespace op
