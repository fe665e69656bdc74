#include "libpp/fleet/push/session_scan.h"

#include <algorithm>

#include "libop/base/checksum.h"
#include "libop/base/clock.h"
#include "libop/session/format/chunk_reader.h"
#include "libop/session/format/envelope.h"
#include "libop/session/profile_builder.h"
#include "libop/session/reading/count_totals.h"
#include "libpp/select/sessions/runs.h"

namespace op::fleet {
namespace {

Holding holding_of(const Count& count, const Profile& chunk) {
  const Image& image = chunk.images[chunk.frames[chunk.stacks[count.stack].frame].image];
  return {.samples = count.samples, .named = image.region ? 0 : count.samples, .counts = 1};
}

// Finds which of some stretches, that do not overlap, a key lies in.
class StretchIndex {
 public:
  explicit StretchIndex(std::span<const Stretch> stretches) : stretches_(stretches) {
    for (size_t index = 0; index < stretches.size(); ++index) starts_[stretches[index].key] = index;
  }

  std::optional<size_t> find(StretchKey key) const {
    const auto after = starts_.upper_bound(key);
    if (after == starts_.begin()) return std::nullopt;
    const auto [start, index] = *std::prev(after);
    if (start.metric != key.metric || key.begin_s >= stretches_[index].end_s()) return std::nullopt;
    return index;
  }

 private:
  std::span<const Stretch> stretches_;
  absl::btree_map<StretchKey, size_t> starts_;
};

// A daemon sees every process of a machine for weeks, so it sends them only if it separates them.
void drop_fine_detail(const SessionInfo& info, Context& context) {
  const RunInfo* run = run_numbered(info, context.run);
  const bool is_daemon = run != nullptr && run->recorder == "oprofiled";
  if (!info.separation.contains(dimension::kCpu)) context.cpu = kMerged;
  if (is_daemon && !info.separation.contains(dimension::kThread)) {
    context.pid = context.tid = kMerged;
    context.thread_name.clear();
  }
}

}  // namespace

template <typename Visit>
void SessionScan::for_each_group(const Visit& visit) const {
  for (const SampleFile& file : manifest_.files) {
    uint64_t offset = 0;
    for (const ChunkGroup& group : file.groups) {
      visit(file, offset, group);
      offset += group.bytes;
    }
  }
}

// An import may have no times.
void SessionScan::prepare(Profile& chunk) const {
  std::erase_if(chunk.counts, [](const Count& count) { return count.samples == 0; });
  if (manifest_.info.runs.empty()) return;
  for (Count& count : chunk.counts) {
    if (count.begin_ns == 0) count.begin_ns = manifest_.info.runs.front().start_ns;
  }
}

Holdings SessionScan::survey() {
  manifest_ = snapshot_.manifest();
  hashes_.clear();
  damaged_.clear();
  ChunkReader reader(manifest_, {.callers = false});
  auto earlier = std::exchange(contents_, {});
  Holdings all;
  for_each_group([&](const SampleFile& file, uint64_t offset, const ChunkGroup& group) {
    const int fd = snapshot_.file(file.name);
    // The header has a checksum, and compaction copies groups from file to file.
    const uint64_t hash = checksum(read_at(fd, offset, sizeof(EnvelopeHeader)), group.bytes);
    hashes_.push_back(hash);
    if (auto known = earlier.extract(hash)) contents_.insert(std::move(known));
    const auto [entry, is_new] = contents_.try_emplace(hash);
    Contents& contents = entry->second;
    if (is_new) {
      Holdings held;
      contents.is_sound = reader.read(fd, offset, {&group, 1}, [&](Profile& chunk) {
        prepare(chunk);
        for (const Count& count : chunk.counts) {
          Stretch stretch = stretch_of(count, manifest_.info.metrics[count.metric]);
          stretch.held.add(holding_of(count, chunk));
          held[stretch.key].add(stretch.held);
        }
      });
      for (const auto& [key, holding] : held) contents.stretches.push_back({key, holding});
    }
    if (!contents.is_sound) damaged_.insert(file.name);
    for (const Stretch& stretch : contents.stretches) all[stretch.key].add(stretch.held);
  });
  return all;
}

Batch SessionScan::read(std::span<const Stretch> stretches) {
  const std::vector<Metric>& metrics = manifest_.info.metrics;
  const StretchIndex index(stretches);
  Batch batch{.last_ns = std::vector<uint64_t>(stretches.size()),
              .counts = std::vector<std::vector<Count>>(stretches.size())};
  for (const Stretch& each : stretches) batch.stretches.push_back({each.key, {each.held.span_s}});
  const auto place_of = [&](const Count& count) {
    return index.find(stretch_of(count, metrics[count.metric]).key);
  };
  ProfileBuilder builder;
  CountTotals totals;
  const auto take = [&](Profile& chunk) {
    prepare(chunk);
    size_t kept = 0;
    for (Count count : chunk.counts) {
      const std::optional<size_t> place = place_of(count);
      if (!place) continue;
      Stretch& stretch = batch.stretches[*place];
      stretch.held.add(holding_of(count, chunk));
      batch.last_ns[*place] = std::max(batch.last_ns[*place], count.bucket().end_ns);
      if (metrics[count.metric].combining == Combining::sum) {
        count.begin_ns = stretch.key.begin_s * kSecondNs;
        count.span_ns = stretch.held.span_s * kSecondNs;
      }
      chunk.counts[kept++] = count;
    }
    chunk.counts.resize(kept);
    for (Context& context : chunk.contexts) drop_fine_detail(manifest_.info, context);
    builder.adopt(chunk);
    for (const Count& count : chunk.counts) totals.add(count);
  };

  ChunkReader reader(manifest_);
  auto hash = hashes_.begin();
  for_each_group([&](const SampleFile& file, uint64_t offset, const ChunkGroup& group) {
    const auto is_wanted = [&](const Stretch& each) { return index.find(each.key).has_value(); };
    if (std::ranges::none_of(contents_.at(*hash++).stretches, is_wanted)) return;
    if (!reader.read(snapshot_.file(file.name), offset, {&group, 1}, take))
      damaged_.insert(file.name);
  });
  batch.profile = std::move(builder).finish();
  if (stretches.size() == 1) batch.counts[0] = totals.take();  // the usual case, without a copy
  for (const Count& count : totals.take())
    batch.counts[place_of(count).value_or(0)].push_back(count);
  return batch;
}

}  // namespace op::fleet
