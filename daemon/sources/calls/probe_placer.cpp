#include "daemon/sources/calls/probe_placer.h"

#include <algorithm>

#include "daemon/sources/proc/process_maps.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

RuntimeAddress address_among(const std::vector<MappingRecord>& mappings, FileOffset offset) {
  for (const MappingRecord& mapping : mappings) {
    if (offset >= mapping.offset && offset - mapping.offset < mapping.size) {
      return mapping.start + (offset - mapping.offset);
    }
  }
  return {};
}

size_t probes_in(const Placement& placement) {
  return placement.addresses.size() - std::ranges::count(placement.addresses, RuntimeAddress());
}

size_t probes_in(const std::vector<Placement>& placements) {
  size_t probes = 0;
  for (const Placement& placement : placements) probes += probes_in(placement);
  return probes;
}

bool is_still_mapped(const Placement& placement, const std::vector<MappingRecord>& mappings) {
  for (size_t site = 0; site < placement.addresses.size(); ++site) {
    if (placement.addresses[site].value == 0) continue;
    return std::ranges::any_of(mappings, [&](const MappingRecord& mapping) {
      return address_among({mapping}, placement.file->sites[site].offset) ==
             placement.addresses[site];
    });
  }
  return true;
}

}  // namespace

ProbePlacer::ProbePlacer(ProbeCatalog& catalog, const ProbeRings& rings, ProbeNews& news,
                         bool use_uprobes, size_t breakpoints)
    : catalog_(catalog),
      rings_(rings),
      news_(news),
      capacity_(use_uprobes ? kMostUprobes : breakpoints) {
  if (use_uprobes) uprobes_.emplace(rings);
}

ProbePlacer::~ProbePlacer() {
  while (!processes_.empty()) end_process(processes_.begin()->first);
}

void ProbePlacer::set_counting(bool on) {
  const std::lock_guard lock(mutex_);
  counting_ = on;
  for (const auto& [pid, process] : processes_) {
    for (const auto& group : process.uprobes) group->set_counting(on);
    for (const auto& [tid, thread] : process.threads) {
      for (const auto& group : thread.breakpoints) group->set_counting(on);
    }
  }
}

void ProbePlacer::add_thread(pid_t tid) {
  const std::lock_guard lock(mutex_);
  const std::optional<pid_t> pid = process_with(tid) == nullptr ? process_of(tid) : std::nullopt;
  if (!pid) return;
  const auto [entry, is_new] = processes_.try_emplace(*pid, Process{.pid = *pid});
  start_thread(entry->second, tid);
  if (!is_new) return;
  entry->second.is_leaderless = uprobes_ && tid != *pid && read_maps(*pid).empty();
  scan(entry->second, false);
}

void ProbePlacer::note_leader_exit(pid_t pid) {
  const std::lock_guard lock(mutex_);
  const auto found = processes_.find(pid);
  if (found == processes_.end()) return;
  // A thread that has only just been made may not have been heard of.
  found->second.is_leaderless = list_threads(pid).size() > 1;
  if (found->second.is_leaderless) update_link_holding();
}

void ProbePlacer::update_link_holding() {
  if (!uprobes_) return;
  uprobes_->hold_links(std::ranges::any_of(processes_, [](const auto& entry) {
    return entry.second.is_leaderless && !entry.second.uprobes.empty();
  }));
}

void ProbePlacer::remove_thread(pid_t tid) {
  const std::lock_guard lock(mutex_);
  Process* process = process_with(tid);
  if (process == nullptr) return;
  const Thread& thread = process->threads.at(tid);
  if (thread.tripwire.crossings() != thread.crossings_seen) {
    tell("A thread that blocks SIGURG loaded a library, so calls in that may have been missed");
  }
  end_thread(*process, tid);
  if (process->threads.empty()) end_process(process->pid);
}

void ProbePlacer::restart(pid_t pid) {
  const std::lock_guard lock(mutex_);
  end_process(pid);
  Process& process = processes_.try_emplace(pid, Process{.pid = pid}).first->second;
  start_thread(process, pid);
  scan(process, false);
}

void ProbePlacer::check_tripwire(pid_t tid) {
  const std::lock_guard lock(mutex_);
  Process* process = process_with(tid);
  if (process == nullptr) return;
  Thread& thread = process->threads.at(tid);
  const uint64_t crossings = thread.tripwire.crossings();
  const uint64_t unseen = crossings - std::exchange(thread.crossings_seen, crossings);
  thread.is_overdue = false;
  // The signals of several crossings come as one only if the thread had them blocked.
  if (unseen != 0) scan(*process, unseen > 1);
}

bool ProbePlacer::retract_hit(pid_t tid, RuntimeAddress address) {
  const std::lock_guard lock(mutex_);
  Process* process = counting_ ? process_with(tid) : nullptr;
  if (process == nullptr) return false;
  for (const std::shared_ptr<ProbeGroup>& group : process->threads.at(tid).breakpoints) {
    const std::vector<RuntimeAddress>& addresses = group->placement.addresses;
    const auto found = std::ranges::find(addresses, address);
    if (found == addresses.end()) continue;
    news_.post({.retracted = group, .site = static_cast<uint32_t>(found - addresses.begin())});
    return true;
  }
  return false;
}

void ProbePlacer::add_untraced(pid_t pid) {
  const std::lock_guard lock(mutex_);
  Process& process = processes_[pid] = {.pid = pid, .is_traced = false};
  follow_threads(process);
  scan(process, false);
}

void ProbePlacer::poll() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  for (auto& [pid, process] : processes_) {
    if (!process.is_traced) follow_threads(process);
    if (is_unwatched(process)) scan(process, true);
  }
}

ProbePlacer::Process* ProbePlacer::process_with(pid_t tid) {
  const auto found = process_of_thread_.find(tid);
  return found != process_of_thread_.end() ? &processes_.at(found->second) : nullptr;
}

void ProbePlacer::start_thread(Process& process, pid_t tid) {
  Thread& thread = process.threads[tid];
  process_of_thread_[tid] = process.pid;
  if (process.tripwire.value != 0) thread.tripwire = Tripwire(tid, process.tripwire);
  if (uprobes_) return;
  for (const Placement& placement : process.placements) place(process, placement, tid);
}

void ProbePlacer::end_thread(Process& process, pid_t tid) {
  remove(process.threads.at(tid).breakpoints);
  process.threads.erase(tid);
  process_of_thread_.erase(tid);
}

void ProbePlacer::end_process(pid_t pid) {
  const auto found = processes_.find(pid);
  if (found == processes_.end()) return;
  Process& process = found->second;
  while (!process.threads.empty()) end_thread(process, process.threads.begin()->first);
  if (std::exchange(process.is_leaderless, false)) update_link_holding();
  remove(process.uprobes);
  processes_.erase(found);
}

void ProbePlacer::follow_threads(Process& process) {
  const std::vector<pid_t> running = list_threads(process.pid);
  for (auto thread = process.threads.begin(); thread != process.threads.end();) {
    const pid_t tid = (thread++)->first;
    if (!std::ranges::binary_search(running, tid)) end_thread(process, tid);
  }
  for (const pid_t tid : running) {
    if (!process.threads.contains(tid)) start_thread(process, tid);
  }
}

// A crossing that the tracer has yet to see gets until the next poll.
bool ProbePlacer::is_unwatched(Process& process) {
  bool unwatched = false;
  for (auto& [tid, thread] : process.threads) {
    const uint64_t crossings = thread.tripwire.crossings();
    const bool is_unseen = crossings != thread.crossings_seen;
    const bool is_missed = std::exchange(thread.is_overdue, is_unseen) && is_unseen;
    if (is_missed) thread.crossings_seen = crossings;
    unwatched |= is_missed || !thread.tripwire.is_set();
  }
  return unwatched;
}

ProbePlacer::MappedFiles ProbePlacer::mapped_files(Process& process) {
  const Notify notify = [this](std::string_view notice) { tell(std::string(notice)); };
  MappedFiles mapped;
  for (const auto& [tid, thread] : process.threads) {
    const std::vector<ProcessSnapshot::Region> regions = read_maps(tid);
    if (regions.empty()) continue;  // it has ended
    const auto known = std::exchange(process.files, {});
    for (const ProcessSnapshot::Region& region : regions) {
      const FileId& id = region.mapping.file;
      if (!region.mapping.executable || id.inode == 0) continue;
      const auto [entry, is_new] = process.files.try_emplace({id.major, id.minor, id.inode});
      try {
        const auto found = known.find(entry->first);
        if (is_new) {
          entry->second =
              found != known.end() ? found->second : catalog_.file_of(tid, region, notify);
        }
      } catch (const Error& error) {
        tell(fmt::format("Some calls are not counted: {}", error.what()));
      }
      if (entry->second) mapped[entry->second].push_back(region.mapping);
    }
    break;
  }
  return mapped;
}

void ProbePlacer::scan(Process& process, bool is_late) {
  const MappedFiles mapped = mapped_files(process);
  if (mapped.empty()) return;
  drop_unmapped(process, mapped);
  const size_t old_placements = process.placements.size();
  RuntimeAddress hook;
  for (const MappedFiles::value_type& each : mapped) {
    const auto& [file, mappings] = each;
    if (file->loader.hook) hook = address_among(mappings, *file->loader.hook);
    if (auto placement = fit(process, each)) process.placements.push_back(std::move(*placement));
  }
  // Once every breakpoint counts a function, nothing could be done about another library.
  const bool can_grow = process.is_traced && probes_in(process.placements) < capacity_;
  move_tripwires(process, can_grow ? hook : RuntimeAddress());

  for (const Placement& placement : std::span(process.placements).subspan(old_placements)) {
    if (probes_in(placement) == 0) continue;
    if (is_late) {
      tell(
          fmt::format("{} got its probes only some time after it was loaded, so its first calls "
                      "may be missing",
                      placement.file->name));
    }
    if (uprobes_) {
      place(process, placement, kMerged);
    } else {
      for (const auto& [tid, thread] : process.threads) place(process, placement, tid);
    }
  }
}

void ProbePlacer::drop_unmapped(Process& process, const MappedFiles& mapped) {
  std::erase_if(process.placements, [&](const Placement& placement) {
    const auto found = mapped.find(placement.file);
    if (found != mapped.end() && is_still_mapped(placement, found->second)) return false;
    remove(process.uprobes, placement.file.get());
    for (auto& [tid, thread] : process.threads) remove(thread.breakpoints, placement.file.get());
    return true;
  });
}

// Nothing if the file needs no new placement.
std::optional<Placement> ProbePlacer::fit(const Process& process,
                                          const MappedFiles::value_type& mapped) {
  const auto& [file, mappings] = mapped;
  if (file->sites.empty() || std::ranges::count(process.placements, file, &Placement::file) != 0) {
    return std::nullopt;
  }
  Placement placement{file, {}};
  for (const ProbeSite& site : file->sites) {
    placement.addresses.push_back(address_among(mappings, site.offset));
  }
  const size_t room = capacity_ - probes_in(process.placements);
  if (file->sites.size() > room) {
    std::ranges::fill(std::span(placement.addresses).subspan(room), RuntimeAddress());
    tell(fmt::format(
        "{} of the {} probes for {} are not set, since a process can have only {}. Choose fewer "
        "functions{}",
        file->sites.size() - room, file->sites.size(), file->name, capacity_,
        uprobes_ ? "" : ", or run as root"));
  }
  return placement;
}

void ProbePlacer::place(Process& process, const Placement& placement, pid_t tid) {
  if (probes_in(placement) == 0) return;
  if (process.is_leaderless) {
    return tell(fmt::format(
        "Calls in {} are not counted in a process whose main thread has ended, since the kernel "
        "sets no uprobes there. An ordinary user's breakpoints work",
        placement.file->name));
  }
  try {
    const std::shared_ptr<ProbeGroup> group =
        uprobes_ ? uprobes_->set(process.pid, placement)
                 : set_breakpoints(process.pid, tid, placement, rings_);
    if (!group) return;
    if (const size_t refused = probes_in(placement) - probes_in(group->placement)) {
      tell(
          fmt::format("The kernel cannot probe {} of the chosen instructions of {}, so those are "
                      "not counted",
                      refused, placement.file->name));
    }
    news_.post({.placed = group});
    if (counting_) group->set_counting(true);
    (uprobes_ ? process.uprobes : process.threads.at(tid).breakpoints).push_back(group);
  } catch (const Error& error) {
    tell(fmt::format("Some calls in {} are not counted: {}", placement.file->name, error.what()));
  }
}

void ProbePlacer::move_tripwires(Process& process, RuntimeAddress address) {
  if (std::exchange(process.tripwire, address) == address) return;
  for (auto& [tid, thread] : process.threads) {
    thread.tripwire = {};
    thread.crossings_seen = 0;
    if (address.value != 0) thread.tripwire = Tripwire(tid, address);
  }
}

void ProbePlacer::remove(Groups& groups, const ProbedFile* file) {
  std::erase_if(groups, [&](const std::shared_ptr<ProbeGroup>& group) {
    if (file != nullptr && group->placement.file.get() != file) return false;
    group->remove();
    news_.post({.removed = group});
    return true;
  });
  if (uprobes_ && uprobes_->has_too_many_to_hold()) {
    tell(
        "A process whose main thread has ended may have lost its uprobes, and so some calls. An "
        "ordinary user's breakpoints would last");
  }
}

}  // namespace op
