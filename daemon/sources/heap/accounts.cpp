#include "daemon/sources/heap/accounts.h"

#include <algorithm>
#include <cmath>

namespace op::heap {
namespace {

// How many blocks of its size a sampled one stands for: the inverse of its chance.
double blocks_behind(const Record& record) {
  const auto interval = static_cast<double>(record.capture.interval);
  if (interval <= 1) return 1;
  return -1 / std::expm1(-static_cast<double>(std::max<uint64_t>(record.head.size, 1)) / interval);
}

}  // namespace

bool Accounts::is_allocation(const Record& record) const {
  if (record.head.kind != RecordKind::moved_mapping) return record.has_capture();
  const auto found = memories_.find(record.head.pid);
  return found != memories_.end() && found->second.has_just_unmapped(record.head.tid);
}

void Accounts::allocate(const Record& record, const LastingStack& stack, Collector& collector) {
  const RecordHead& head = record.head;
  history_.advance(head.time_ns);
  if (stack.touches_anonymous || head.time_ns / bucket_ns_ != fresh_since_ns_ / bucket_ns_) {
    charge_fresh(collector);
  }
  if (fresh_sites_.empty()) fresh_since_ns_ = head.time_ns;

  const SiteId id = site_for(record, stack, collector);
  Site& site = sites_[id];
  uint64_t bytes = head.size;
  uint64_t blocks = 1;
  if (const double many = blocks_behind(record); many != 1) {
    // Rounding down or up by chance keeps the mean.
    const double chance = std::generate_canonical<double, 24>(random_);
    bytes = static_cast<uint64_t>(many * static_cast<double>(head.size) + chance);
    blocks = static_cast<uint64_t>(many + chance);
  }
  if (site.fresh.held.samples == 0) fresh_sites_.push_back(id);
  site.fresh.held += {1, bytes};
  site.fresh.number += blocks;
  memory_of(head.pid).add(site.allocator, head.address,
                          {id, static_cast<uint32_t>(blocks), bytes, head.time_ns});
}

void Accounts::release(const Record& record) {
  const RecordHead& head = record.head;
  const auto found = memories_.find(head.pid);
  if (found == memories_.end()) return;
  history_.advance(head.time_ns);
  LiveMemory& memory = found->second;
  if (head.kind == RecordKind::undo) return memory.undo(head.tid);
  frees_ += (head.flags & kMayFail) != 0
                ? memory.remove_for_now(record.allocator(), head.address, head.size, head.tid)
                : memory.remove(record.allocator(), head.address, head.size);
}

void Accounts::end_program(int32_t pid, uint64_t time_ns) {
  const auto ended = memories_.extract(pid);
  if (!ended) return;
  history_.advance(time_ns);
  ended.mapped().for_each([&](Allocator allocator, const Piece& piece) {
    history_.remove(piece.site, allocator, {1, piece.bytes});
    add_by_birth(piece, left_by_ended_);
  });
}

SiteId Accounts::site_for(const Record& record, const LastingStack& stack, Collector& collector) {
  const auto [found, is_new] =
      site_ids_.try_emplace(SiteKey{stack.thread_stamp, stack.id, record.allocator()});
  if (!is_new) return found->second;
  std::shared_ptr<const Owner>& owner = owners_[stack.thread_stamp];
  if (!owner) {
    const RecordHead& head = record.head;
    owner = std::make_shared<Owner>(Owner{head.pid, head.tid, collector.keep(head.pid, head.tid)});
  }
  if (unused_sites_.empty()) {
    unused_sites_.push_back(sites_.size());
    sites_.emplace_back();
  }
  found->second = unused_sites_.back();
  unused_sites_.pop_back();
  sites_[found->second] = {owner, stack.id, record.allocator(), stack.touches_anonymous};
  return found->second;
}

uint64_t Accounts::span_of(const Site& site) const {
  return site.touches_anonymous ? std::min(kAnonymousBucketNs, bucket_ns_) : bucket_ns_;
}

Subtotal Accounts::subtotal_of(const Site& site, MetricIndex metric, uint64_t time_ns,
                               Held held) const {
  return {.metric = first_metric_ + metric,
          .stack = site.stack,
          .pid = site.owner->pid,
          .tid = site.owner->tid,
          .labels = {&labels_[static_cast<size_t>(site.allocator)], 1},
          .time_ns = time_ns,
          .span_ns = span_of(site),
          .samples = held.samples,
          .weight = held.bytes};
}

void Accounts::charge(const Site& site, const Blocks& blocks, MetricIndex of_bytes,
                      MetricIndex of_number, uint64_t time_ns, Collector& collector) const {
  collector.add(subtotal_of(site, of_bytes, time_ns, blocks.held), site.owner->task);
  collector.add(subtotal_of(site, of_number, time_ns, {blocks.held.samples, blocks.number}),
                site.owner->task);
}

void Accounts::charge_fresh(Collector& collector) {
  for (const SiteId id : fresh_sites_) {
    const Blocks fresh = std::exchange(sites_[id].fresh, {});
    charge(sites_[id], fresh, allocated_bytes, allocations, fresh_since_ns_, collector);
  }
  fresh_sites_.clear();
}

void Accounts::settle(Collector& collector) {
  charge_fresh(collector);
  if (frees_ != 0) collector.ledger().incidents[kFreesSeen] += std::exchange(frees_, 0);
}

void Accounts::add_by_birth(const Piece& piece, ByBirth& totals) const {
  const Site& site = sites_[piece.site];
  const uint64_t past_bucket_ns = site.touches_anonymous ? 0 : piece.time_ns % bucket_ns_;
  // The middle is nearest to all of its times, once it has been moved to the wall clock's buckets.
  const uint64_t middle_ns = site.touches_anonymous ? 0 : bucket_ns_ / 2;
  Blocks& blocks = totals[{piece.site, piece.time_ns - past_bucket_ns + middle_ns}];
  blocks.held += {1, piece.bytes};
  blocks.number += piece.blocks;
}

void Accounts::restate(Collector& collector) {
  charge_fresh(collector);
  std::vector<bool> is_needed(sites_.size());
  restate_unfreed(collector, is_needed);
  restate_readings(collector, is_needed);
  drop_sites(is_needed);
}

// Rows go site by site, in which order they compress best.
void Accounts::restate_unfreed(Collector& collector, std::vector<bool>& is_needed) {
  ByBirth live;
  for (const auto& [pid, memory] : memories_) {
    memory.for_each([&](Allocator, const Piece& piece) { add_by_birth(piece, live); });
    memory.for_each_undoable([&](const Piece& piece) { is_needed[piece.site] = true; });
  }
  std::vector<std::pair<ByBirth::key_type, Blocks>> rows(live.begin(), live.end());
  rows.insert(rows.end(), left_by_ended_.begin(), left_by_ended_.end());
  std::ranges::sort(rows, {}, [](const auto& row) { return row.first; });
  for (const auto& [key, blocks] : rows) {
    is_needed[key.first] = true;
    charge(sites_[key.first], blocks, unfreed_bytes, unfreed_blocks, key.second, collector);
  }
}

void Accounts::restate_readings(Collector& collector, std::vector<bool>& is_needed) {
  std::vector<std::pair<ByBirth::key_type, Held>> rows;
  for (const History::Reading& reading : history_.readings()) {
    for (const auto& [site, held] : *reading.rows) rows.push_back({{site, reading.time_ns}, held});
  }
  std::ranges::sort(rows, {}, [](const auto& row) { return row.first; });
  for (const auto& [key, held] : rows) {
    const Site& site = sites_[key.first];
    is_needed[key.first] = true;
    Subtotal subtotal = subtotal_of(site, peak_bytes, key.second, held);
    subtotal.span_ns = kMillisecondNs;
    if (site.touches_anonymous) subtotal.stack = collector.before_generated_code(site.stack);
    collector.add(subtotal, site.owner->task);
  }
}

// Or a server that starts a thread for each request would fill the recorder's memory.
void Accounts::drop_sites(const std::vector<bool>& is_needed) {
  absl::erase_if(site_ids_, [&](const auto& keyed) {
    const SiteId id = keyed.second;
    if (is_needed[id] || history_.needs(id)) return false;
    sites_[id] = {};
    unused_sites_.push_back(id);
    return true;
  });
  absl::erase_if(owners_, [](const auto& keyed) { return keyed.second.use_count() == 1; });
}

}  // namespace op::heap
