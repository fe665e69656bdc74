#include "daemon/sources/heap/history.h"

#include <algorithm>

#include "libop/base/clock.h"

namespace op::heap {
namespace {

constexpr size_t kMostReadings = 64;
// Every flush writes all of them again, so a heap with very many sites gets fewer.
constexpr size_t kMostReadingRows = 250'000;
constexpr size_t kFewestReadings = 4;

}  // namespace

void History::advance(uint64_t time_ns) {
  now_ns_ = std::max(now_ns_, time_ns);
  while (stretch_end_ns_ != 0 && now_ns_ >= stretch_end_ns_) close_stretch();
}

void History::add(SiteId site, Allocator allocator, Held amount) {
  about_to_change(site).live += amount;
  for (High* high : {&highs_[index_of(allocator)], &highs_[kOfStretch]}) {
    high->live += amount.bytes;
    if (high->live > high->bytes) mark(*high, now_ns_);
  }
}

void History::remove(SiteId site, Allocator allocator, Held amount) {
  Held& live = about_to_change(site).live;
  live.samples -= amount.samples;
  live.bytes -= amount.bytes;
  highs_[index_of(allocator)].live -= amount.bytes;
  highs_[kOfStretch].live -= amount.bytes;
}

History::Level& History::about_to_change(SiteId site) {
  if (moment_++ == 0) stretch_end_ns_ = now_ns_ - now_ns_ % stretch_ns_ + stretch_ns_;
  if (site >= levels_.size()) levels_.resize(site + 1);
  Level& level = levels_[site];
  for (size_t high = 0; high < highs_.size(); ++high) {
    level.at_high[high] = at_high(level, high);
    level.serials[high] = highs_[high].serial;
  }
  if (!level.is_listed) listed_.push_back(site);
  level.is_listed = true;
  return level;
}

void History::mark(High& high, uint64_t time_ns) const {
  high = {high.live, high.live, time_ns, moment_, high.serial + 1};
}

Held History::at_high(const Level& level, size_t high) const {
  return level.serials[high] == highs_[high].serial ? level.at_high[high] : level.live;
}

History::Reading History::read(size_t which) const {
  const High& high = highs_[which];
  Reading reading{high.time_ns, high.bytes, high.moment};
  if (!closed_.empty() && closed_.back().moment == high.moment) {
    reading.rows = closed_.back().rows;
    return reading;
  }
  auto rows = std::make_shared<Rows>();
  reading.bytes = 0;
  for (const SiteId site : listed_) {
    const Held held = at_high(levels_[site], which);
    if (held.samples != 0) rows->emplace_back(site, held);
    reading.bytes += held.bytes;
  }
  reading.rows = std::move(rows);
  return reading;
}

void History::close_stretch() {
  closed_.push_back(read(kOfStretch));
  mark(highs_[kOfStretch], stretch_end_ns_);
  std::erase_if(listed_, [&](SiteId site) {
    Level& level = levels_[site];
    level.is_listed =
        level.live.samples + at_high(level, 0).samples + at_high(level, 1).samples != 0;
    return !level.is_listed;
  });

  size_t rows = 0;
  for (const Reading& reading : closed_) rows += reading.rows->size();
  const bool is_full = closed_.size() >= kMostReadings ||
                       (closed_.size() >= 2 * kFewestReadings && rows > kMostReadingRows);
  if (is_full && closed_.size() % 2 == 0) {
    for (size_t first = 0; first < closed_.size(); first += 2) {
      closed_[first / 2] =
          closed_[first + (closed_[first + 1].bytes > closed_[first].bytes ? 1 : 0)];
    }
    closed_.resize(closed_.size() / 2);
    stretch_ns_ *= 2;
  }
  stretch_end_ns_ += stretch_ns_;
}

std::vector<History::Reading> History::readings() const {
  if (moment_ == 0) return {};
  std::vector<Reading> all = closed_;
  all.push_back(read(kOfStretch));
  for (size_t high = 0; high < kOfStretch; ++high) {
    const auto is_it = [&](const Reading& each) { return each.moment == highs_[high].moment; };
    if (highs_[high].bytes != 0 && std::ranges::none_of(all, is_it)) all.push_back(read(high));
  }
  std::ranges::stable_sort(all, {}, &Reading::time_ns);
  uint64_t earliest_ns = 0;
  for (Reading& reading : all) {
    reading.time_ns = std::max(earliest_ns, reading.time_ns - reading.time_ns % kMillisecondNs);
    earliest_ns = reading.time_ns + kMillisecondNs;
  }
  return all;
}

}  // namespace op::heap
