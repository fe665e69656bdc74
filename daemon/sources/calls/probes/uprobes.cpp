#include "daemon/sources/calls/probes/uprobes.h"

#include <algorithm>
#include <cerrno>

#include "libop/perf/event_open.h"

namespace op {
namespace {

// What the kernel's decoders say of an instruction that they cannot step over.
bool is_refused_instruction(int error) {
  constexpr int kKernelNotSupported = 524;
  return error == kKernelNotSupported || error == EOPNOTSUPP || error == ENOEXEC || error == EINVAL;
}

class UprobeGroup final : public ProbeGroup {
 public:
  UprobeGroup(Uprobes& owner, pid_t process, const Placement& where, uint64_t first_key)
      : ProbeGroup(process, kMerged, where),
        owner_(owner),
        first_key_(first_key),
        counter_(first_key, where.addresses.size(),
                 std::ranges::count_if(where.file->sites, &ProbeSite::is_entry), owner.outputs()) {}

  bool open() {
    std::vector<uint64_t> offsets;
    std::vector<uint64_t> keys;
    for (uint32_t site = 0; site < placement.addresses.size(); ++site) {
      if (placement.addresses[site].value == 0) continue;
      offsets.push_back(placement.file->sites[site].offset.value);
      keys.push_back(first_key_ + site);
      if (placement.file->sites[site].is_entry) sites_by_key.emplace_back(keys.back(), site);
    }
    return attach(offsets, keys);
  }

  void set_counting(bool on) override { counter_.set_counting(on); }
  uint64_t hits(size_t site) const override { return counter_.hits(site); }
  void remove() override {
    counter_.set_counting(false);
    for (UniqueFd& link : std::exchange(links_, {})) owner_.close_soon(std::move(link));
  }
  uint64_t end_period() override { return counter_.end_period(); }
  uint64_t repeats(const CallKey& key) const override { return owner_.outputs().repeats(key); }
  void forget_repeats(const CallKey& key) override { owner_.outputs().forget_repeats(key); }

 private:
  // One bad instruction fails a whole link, and the kernel does not say which.
  bool attach(std::span<const uint64_t> offsets, std::span<const uint64_t> keys) {
    UniqueFd link = counter_.attach(placement.file->fd.get(), pid, offsets, keys);
    if (link) {
      links_.push_back(std::move(link));
      return true;
    }
    if (errno == ESRCH) return false;
    if (!is_refused_instruction(errno)) fail_errno("set uprobes in", placement.file->name);
    if (offsets.size() == 1) {
      placement.addresses[keys.front() - first_key_] = {};
      return true;
    }
    const size_t half = offsets.size() / 2;
    return attach(offsets.first(half), keys.first(half)) &&
           attach(offsets.subspan(half), keys.subspan(half));
  }

  Uprobes& owner_;
  const uint64_t first_key_;
  BpfCounter counter_;
  std::vector<UniqueFd> links_;
};

}  // namespace

Uprobes::Uprobes(const ProbeRings& rings) {
  perf_event_attr attr = rings.attr();
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_BPF_OUTPUT;
  std::vector<int> by_cpu(rings.rings().back().cpu + 1, -1);
  for (const ProbeRings::Ring& ring : rings.rings()) {
    const UniqueFd& event = events_.emplace_back(open_event(attr, kEveryTask, ring.cpu));
    if (!event) fail_open("the records of uprobes", attr, kEveryTask);
    ring.buffer->attach(event.get());
    by_cpu[ring.cpu] = event.get();
  }
  outputs_.emplace(by_cpu, rings.machine(), rings.takes_stacks());
}

std::shared_ptr<ProbeGroup> Uprobes::set(pid_t pid, const Placement& placement) {
  auto group = std::make_shared<UprobeGroup>(*this, pid, placement, next_key_);
  next_key_ += placement.addresses.size();
  return group->open() ? group : nullptr;
}

void Uprobes::hold_links(bool on) {
  is_holding_ = on;
  if (on) return closings_.clear();  // which waits for them
  for (UniqueFd& link : std::exchange(held_, {})) close_soon(std::move(link));
}

void Uprobes::close_soon(UniqueFd link) {
  constexpr size_t kMostHeld = 256;  // each of them slows every call
  if (is_holding_ && held_.size() < kMostHeld) return held_.push_back(std::move(link));
  has_too_many_to_hold_ |= is_holding_;
  constexpr size_t kMostClosings = 256;
  const auto is_done = [](const std::future<void>& closing) {
    return closing.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  };
  while (!closings_.empty() && (closings_.size() >= kMostClosings || is_done(closings_.front()))) {
    closings_.pop_front();  // which waits for it
  }
  closings_.push_back(std::async(std::launch::async | std::launch::deferred,
                                 [fd = std::move(link)]() mutable { fd.reset(); }));
}

}  // namespace op
