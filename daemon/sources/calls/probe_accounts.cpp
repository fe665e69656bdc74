#include "daemon/sources/calls/probe_accounts.h"

#include "libop/session/metrics/exact_counts.h"

namespace op {
namespace {

std::shared_ptr<Binary> binary_of_group(const ProbeGroup& group, uint64_t time_ns,
                                        Collector& collector) {
  const Placement& placement = group.placement;
  for (size_t site = 0; site < placement.addresses.size(); ++site) {
    if (placement.addresses[site].value == 0) continue;
    const ReadyFrame frame{.place = placement.addresses[site].value};
    const std::optional<KeptStack> stack = collector.trace(
        {.time_ns = time_ns, .pid = group.pid, .tid = group.pid, .frames = {&frame, 1}});
    const bool is_there = stack && stack->is_mapped &&
                          stack->frames.front().place == placement.file->sites[site].offset.value;
    return is_there ? stack->frames.front().binary : nullptr;
  }
  return nullptr;
}

}  // namespace

void ProbeAccounts::open(const std::shared_ptr<ProbeGroup>& group, uint64_t time_ns,
                         Collector& collector) {
  const std::vector<ProbeSite>& sites = group->placement.file->sites;
  Account& account = accounts_[group.get()];
  account.group = group;
  account.binary = binary_of_group(*group, time_ns, collector);
  account.task = collector.keep(group->pid, group->tid != kMerged ? group->tid : group->pid);
  // The totals of a whole process are not its first thread's.
  if (group->tid == kMerged) account.task.stamp = ~account.task.stamp;
  account.charged.resize(sites.size());
  for (const auto& [key, site] : group->sites_by_key) sites_by_key_[key] = {&account, site};
  change_footprint(*group, 1);

  if (!account.binary ||
      !marked_.emplace(account.task.program, group->placement.file.get()).second) {
    return;
  }
  for (size_t site = 0; site < sites.size(); ++site) {
    if (group->placement.addresses[site].value == 0) continue;
    const auto mark = [&](MetricId metric) {
      charge_total(account, site, {.metric = metric, .time_ns = time_ns, .value = 0}, nullptr,
                   collector);
    };
    if (sites[site].is_entry) mark(calls_);
    if (sites[site].is_line) mark(calls_ + 1);
  }
}

void ProbeAccounts::close(const ProbeGroup& group, uint64_t time_ns, Collector& collector) {
  Account& account = accounts_.at(&group);
  settle(account, time_ns, true, collector);
  for (const auto& [key, first] : account.first_calls) account.group->forget_repeats(key);
  for (const auto& [key, site] : group.sites_by_key) sites_by_key_.erase(key);
  change_footprint(group, -1);
  accounts_.erase(&group);
}

void ProbeAccounts::charge_call(const CallKey& key, const Sample& sample, KeptStack stack,
                                bool is_late, Collector& collector) {
  const auto found = sites_by_key_.find(key.probe);
  if (found == sites_by_key_.end()) return;
  const auto [account, site] = found->second;
  uint64_t& calls = account->charged[site].calls;
  const bool is_charged = is_late && calls >= account->group->hits(site);
  if (!is_charged) ++calls;
  // A breakpoint may outlast its library for a moment, and other code may come in its place.
  const ReadyFrame& entry = stack.frames.front();
  if (entry.place != account->group->placement.file->sites[site].offset.value) return;
  if (!account->binary) account->binary = entry.binary;
  if (entry.binary->path() != account->binary->path()) return;
  RecordedCall call{site,
                    {.metric = sample.metric,
                     .time_ns = sample.time_ns,
                     .pid = sample.pid,
                     .tid = sample.tid,
                     .cpu = sample.cpu},
                    collector.keep(sample.pid, sample.tid),
                    std::move(stack)};
  if (key.period != 0) account->first_calls.try_emplace(key, call);
  charge_last_call(*account, collector);
  if (!is_charged) account->last_call = std::move(call);
  const bool is_uprobe = account->group->tid == kMerged;
  if (is_uprobe) charge_last_call(*account, collector);
}

void ProbeAccounts::retract(const ProbeGroup& group, uint32_t site) {
  Account& account = accounts_.at(&group);
  if (account.last_call && account.last_call->site == site) {
    account.last_call.reset();
  } else {
    ++account.charged[site].calls;  // its record was lost
  }
}

void ProbeAccounts::charge_last_call(Account& account, Collector& collector) {
  if (!account.last_call) return;
  collector.add(account.last_call->sample, account.last_call->task, account.last_call->stack);
  account.last_call.reset();
}

void ProbeAccounts::charge_repeats(Account& account, Collector& collector) {
  for (auto& [key, first] : account.first_calls) {
    const uint64_t repeats = account.group->repeats(key);
    if (repeats <= first.repeats_charged) continue;
    uint64_t& calls = account.charged[first.site].calls;
    first.sample.value = std::min(repeats - std::exchange(first.repeats_charged, repeats),
                                  account.group->hits(first.site) - calls);
    calls += first.sample.value;
    collector.add(first.sample, first.task, first.stack);
  }
}

// A thread that was held up in a probe may still add to the period that has just ended.
void ProbeAccounts::end_period() {
  constexpr uint64_t kPeriodsKept = 4;
  for (auto& [group, account] : accounts_) {
    const uint64_t period = account.group->end_period();
    std::erase_if(account.first_calls, [&, &probes = *account.group](const auto& entry) {
      const bool is_old = entry.first.period + kPeriodsKept <= period;
      if (is_old) probes.forget_repeats(entry.first);
      return is_old;
    });
  }
}

void ProbeAccounts::settle(uint64_t time_ns, bool has_every_record, Collector& collector) {
  for (auto& [group, account] : accounts_) settle(account, time_ns, has_every_record, collector);
}

void ProbeAccounts::settle(Account& account, uint64_t time_ns, bool has_every_record,
                           Collector& collector) const {
  if (has_every_record) charge_last_call(account, collector);
  charge_repeats(account, collector);
  const std::vector<ProbeSite>& sites = account.group->placement.file->sites;
  for (size_t site = 0; site < sites.size(); ++site) {
    const bool settles_calls = sites[site].is_entry && has_every_record;
    if (!settles_calls && !sites[site].is_line) continue;
    const uint64_t hits = account.group->hits(site);
    const auto catch_up = [&](MetricId metric, uint64_t& charged, const char* cut) {
      if (hits <= charged) return;
      const uint64_t value = hits - std::exchange(charged, hits);
      charge_total(account, site, {.metric = metric, .time_ns = time_ns, .value = value}, cut,
                   collector);
    };
    if (settles_calls) catch_up(calls_, account.charged[site].calls, cut::kCallRecordLost);
    if (sites[site].is_line) catch_up(calls_ + 1, account.charged[site].runs, nullptr);
  }
}

void ProbeAccounts::charge_total(const Account& account, size_t site, Sample sample,
                                 const char* cut, Collector& collector) {
  if (!account.binary) return collector.lose(kProcessRecordsLost, sample.value);
  sample.pid = account.group->pid;
  sample.tid = account.group->tid;
  const FileOffset offset = account.group->placement.file->sites[site].offset;
  collector.add(sample, account.task, {.frames = {{account.binary, offset.value}}, .cut = cut});
}

// A breakpoint leaves its thread where it was. A uprobe's trap is one byte long on x86, and the
// kernel then runs or emulates the instruction that it replaced.
void ProbeAccounts::change_footprint(const ProbeGroup& group, int change) {
  Footprint& footprint = footprints_[group.pid];
  const auto count = [&](RuntimeAddress address) {
    if ((footprint[address] += change) == 0) footprint.erase(address);
  };
  for (size_t site = 0; site < group.placement.addresses.size(); ++site) {
    const RuntimeAddress address = group.placement.addresses[site];
    if (address.value == 0) continue;
    count(address);
    if (group.tid != kMerged) continue;
    count(address + 1);
    count(address + group.placement.file->sites[site].size);
  }
  if (footprint.empty()) footprints_.erase(group.pid);
}

bool ProbeAccounts::is_at_probe(int32_t pid, RuntimeAddress address) const {
  const auto found = footprints_.find(pid);
  return found != footprints_.end() && found->second.contains(address);
}

}  // namespace op
