#include "libop/session/store/compaction.h"

#include <algorithm>

#include "libop/base/clock.h"
#include "libop/session/profile_builder.h"

namespace op {
namespace {

// A file at this level is left alone: it is damaged, or too large to merge.
constexpr uint32_t kSetAsideLevel = 1000;
// No flush can start during a merge, and this much takes seconds: as long as the samples of a busy
// machine can wait. Groups so large have little in common anyway.
constexpr uint64_t kMaxMergeBytes = 16 << 20;
// Stacks plus counts that a merge holds before it writes them, which keeps its memory flat. It is
// also what a report of one minute of old samples must read.
constexpr size_t kRowsPerMerge = 60'000;

bool is_full(const SampleFile& file) {
  return file.groups.size() >= kGroupsPerLevel && file.level < kSetAsideLevel;
}

void coarsen(Profile& chunk, const std::vector<Metric>& metrics, uint64_t bucket_ns,
             const std::function<bool(int32_t)>& is_running) {
  for (Count& count : chunk.counts) {
    // Two readings of a level in one bucket would be taken for their sum.
    if (metrics[count.metric].combining == Combining::sum) count.widen_bucket(bucket_ns);
  }
  if (!is_running) return;
  for (Context& context : chunk.contexts) {
    if (context.pid > 0 && !is_running(context.pid)) context.pid = context.tid = kMerged;
  }
}

void merge_older_half(Transaction& transaction, Transaction::FileIndex index,
                      const std::function<bool(int32_t)>& is_running) {
  const SampleFile file = transaction.manifest().files[index];
  const auto older = std::span(file.groups).first(kGroupsPerLevel / 2);
  if (total_bytes(older) > kMaxMergeBytes) {
    transaction.manifest().files[index].level = kSetAsideLevel;
    return;
  }
  const uint64_t bucket_ns = bucket_for_age(transaction.manifest().end_ns() - older.back().end_ns);
  const auto target = transaction.file_for(file.application, file.level + 1, label_of(file));
  transaction.begin_group(target);

  ProfileBuilder merged;
  const bool sound = transaction.read(file.name, 0, older, [&](Profile& chunk) {
    coarsen(chunk, transaction.manifest().info.metrics, bucket_ns, is_running);
    merged.add(chunk);
    merged.combine();
    if (merged.profile().stacks.size() + merged.profile().counts.size() > kRowsPerMerge) {
      transaction.append(target, std::exchange(merged, {}).finish());
    }
  });
  if (sound) {
    transaction.append(target, std::move(merged).finish());
    transaction.drop_oldest_groups(index, older.size());
  } else {
    transaction.manifest().files[target].groups.pop_back();
    transaction.manifest().files[index].level = kSetAsideLevel;
  }
}

void enter_expired(std::vector<RunInfo>& runs, uint64_t samples) {
  for (RunInfo& run : runs) {
    const uint64_t share = std::min(samples, run.ledger.attributed);
    if (share == 0) continue;
    run.ledger.attributed -= share;
    run.ledger.lost[loss::kExpired] += share;
    samples -= share;
  }
}

}  // namespace

uint64_t bucket_for_age(uint64_t age_ns) {
  constexpr uint64_t kAgePerBucket = 50;
  for (const uint64_t seconds : {86400, 3600, 600, 60, 10, 1}) {
    if (seconds * kSecondNs <= age_ns / kAgePerBucket) return seconds * kSecondNs;
  }
  return 0;
}

bool needs_compaction(const Manifest& manifest) {
  return std::ranges::any_of(manifest.files, is_full);
}

void compact(Transaction& transaction, const std::function<bool(int32_t pid)>& is_running) {
  for (Transaction::FileIndex index = 0; index < transaction.manifest().files.size(); ++index) {
    if (is_full(transaction.manifest().files[index])) {
      merge_older_half(transaction, index, is_running);
    }
  }
}

uint64_t stored_bytes(const Manifest& manifest) {
  uint64_t total = 0;
  for (const SampleFile& file : manifest.files) total += file.bytes();
  return total;
}

void expire(Transaction& transaction, uint64_t max_bytes) {
  Manifest& manifest = transaction.manifest();
  std::vector<std::pair<uint64_t, Transaction::FileIndex>> by_age;
  for (Transaction::FileIndex index = 0; index < manifest.files.size(); ++index) {
    for (const ChunkGroup& group : manifest.files[index].groups) {
      by_age.emplace_back(group.end_ns, index);
    }
  }
  std::sort(by_age.begin(), by_age.end());

  std::vector<size_t> dropped(manifest.files.size());
  uint64_t total = stored_bytes(manifest);
  for (const auto& [end_ns, index] : by_age) {
    if (total <= max_bytes) break;
    const ChunkGroup& group = manifest.files[index].groups[dropped[index]++];
    total -= group.bytes;
    enter_expired(manifest.info.runs, group.attributed);
  }
  for (Transaction::FileIndex index = 0; index < dropped.size(); ++index) {
    if (dropped[index] > 0) transaction.drop_oldest_groups(index, dropped[index]);
  }
}

}  // namespace op
