#include "daemon/collect/processes/process_table.h"

#include <algorithm>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/session/metrics/exact_counts.h"

namespace op {
namespace {

// A task runs on in the kernel after its exit record, for long if it has much memory to free.
constexpr uint64_t kAfterlifeNs = kSecondNs;

std::string name_of_thread(const TrackedProcess& process, int32_t tid) {
  const auto found = process.threads.find(tid);
  return found != process.threads.end() ? found->second.name : std::string();
}

bool is_file_binary(const Binary& binary) {
  return binary.traits().lookup == ImageTraits::Lookup::path;
}

AddressSpace& own_space(TrackedProcess& process) {
  if (process.space.use_count() > 1) process.space = std::make_shared<AddressSpace>(*process.space);
  return *process.space;
}

// A region takes in those that it touches, so that the steps of a growing arena all overlap.
std::shared_ptr<Binary> anonymous_binary(const AddressSpace& space, const AnonymousRegion& mapped) {
  AnonymousRegion whole = mapped;
  std::shared_ptr<Binary> widest;
  for (const RuntimeAddress address : {mapped.start - 1, mapped.start, mapped.end}) {
    const Mapping* neighbour = space.find(address);
    if (neighbour == nullptr || !neighbour->binary->traits().is_generated) continue;
    const std::optional<AnonymousRegion>& region = neighbour->binary->identify().region;
    if (!region || region->pid != mapped.pid) continue;
    whole = {mapped.pid, std::min(whole.start, region->start), std::max(whole.end, region->end)};
    if (whole == region) widest = neighbour->binary;
  }
  if (widest && widest->identify().region == whole) return widest;
  return std::make_shared<Binary>(anonymous_image(whole));
}

void inherit_names(TrackedProcess& child, const TrackedProcess& parent, int32_t parent_pid,
                   uint64_t fork_ns) {
  constexpr size_t kMostForebears = 4;
  if (!parent.has_generated_code) return;
  child.has_generated_code = true;
  child.forebears = parent.forebears;
  // The first of a line of forks is the likeliest to have made the code.
  if (child.forebears.size() == kMostForebears) child.forebears.erase(child.forebears.begin());
  child.forebears.insert(child.forebears.begin(),
                         {parent_pid, parent.known_since_ns, fork_ns, parent.space});
}

}  // namespace

void ProcessTable::advance(uint64_t time_ns) {
  now_ns_ = std::max(now_ns_, time_ns);
  while (!retirements_.empty() && now_ns_ - retirements_.front().time_ns > kAfterlifeNs) {
    const Retirement due = retirements_.front();
    retirements_.pop_front();
    const auto found = processes_.find(due.pid);
    if (found == processes_.end()) continue;
    auto& threads = found->second->threads;
    const auto thread = threads.find(due.tid);
    if (thread != threads.end() && !thread->second.running) threads.erase(thread);
    if (threads.empty()) processes_.erase(found);
  }
}

void ProcessTable::apply(const MappingRecord& record) {
  if (record.pid <= 0 || record.mode != CpuMode::user || !record.executable) return;
  TrackedProcess& owner = process(record.pid);
  if (owner.running_threads == 0)
    start_thread(owner, record.tid, name_of_thread(owner, record.tid));
  choose_application(owner, record, map(owner, record));
}

void ProcessTable::apply(const NameRecord& record) {
  if (record.pid <= 0) return;
  if (!record.is_exec) {
    start_thread(process(record.pid), record.tid, record.name);
    return;
  }
  // An exec ends every other thread, and its caller may take over the leader's number.
  TrackedProcess& fresh = restart(record.pid);
  fresh.application_is_certain = true;
  fresh.in_exec = true;
  start_thread(fresh, record.tid, record.name);
}

void ProcessTable::apply(const ForkRecord& record) {
  if (record.pid <= 0) return;
  if (record.pid == record.parent_pid || record.pid != record.tid) {
    TrackedProcess& owner = process(record.pid);
    start_thread(owner, record.tid, name_of_thread(owner, record.parent_tid));
    return;
  }
  if (record.synthesized || record.parent_pid <= 0) {
    start_thread(restart(record.pid), record.tid, {});
    return;
  }
  const Task parent = find(record.parent_pid, record.parent_tid);
  TrackedProcess& child = restart(record.pid);
  child.space = parent.process.space;
  child.covered = parent.process.covered;
  if (parent.process.interpreter) child.interpreter = parent.process.interpreter->fork(record.pid);
  inherit_names(child, parent.process, record.parent_pid, now_ns_);
  if (parent.process.application->binary) child.application = parent.process.application;
  child.application_is_certain = parent.process.application_is_certain;
  start_thread(child, record.tid, parent.thread.name);
}

bool ProcessTable::apply(const ExitRecord& record) {
  const auto found = processes_.find(record.pid);
  if (found == processes_.end()) return false;
  TrackedProcess& owner = *found->second;
  const auto thread = owner.threads.find(record.tid);
  if (thread == owner.threads.end() || !thread->second.running) return false;
  thread->second.running = false;
  retirements_.push_back({now_ns_, record.pid, record.tid});
  if (owner.interpreter) owner.interpreter->forget_thread(record.tid);
  if (--owner.running_threads != 0) return false;
  owner.interpreter.reset();
  return true;
}

ProcessTable::Task ProcessTable::find(int32_t pid, int32_t tid) {
  TrackedProcess& owner = process(pid);
  if (owner.covered.is_due(now_ns_)) restore_moved_code(owner, tid);
  auto thread = owner.threads.find(tid);
  if (thread == owner.threads.end()) {
    // Nothing announced it, so nothing can be relied on to announce its end.
    const std::string name = pid == 0 ? "swapper" : name_of_thread(owner, pid);
    thread = owner.threads.emplace(tid, TrackedThread{name, next_stamp_++, pid == 0}).first;
    retirements_.push_back({now_ns_, pid, tid});
  }
  return {owner, thread->second};
}

TrackedProcess& ProcessTable::adopt(int32_t pid) {
  TrackedProcess& adopted = restart(pid);
  std::optional<ProcessSnapshot> snapshot = pid > 0 ? provider_.read_process(pid) : std::nullopt;
  if (!snapshot) {
    retirements_.push_back({now_ns_, pid, pid});
    return adopted;
  }
  adopted.application_is_certain = true;
  for (const auto& thread : snapshot->threads) start_thread(adopted, thread.tid, thread.name);
  for (auto& region : snapshot->regions) {
    region.mapping.path = region.path;
    std::shared_ptr<Binary> binary = map(adopted, region.mapping);
    if (region.is_program) choose_application(adopted, region.mapping, std::move(binary));
  }
  if (const auto& fork = snapshot->fork; fork && adopted.has_generated_code) {
    inherit_names(adopted, process(fork->parent_pid), fork->parent_pid, fork->time_ns);
  }
  return adopted;
}

std::vector<int32_t> ProcessTable::running() const {
  std::vector<int32_t> pids;
  for (const auto& [pid, process] : processes_) {
    if (process->running_threads != 0) pids.push_back(pid);
  }
  std::ranges::sort(pids);
  return pids;
}

TrackedProcess& ProcessTable::process(int32_t pid) {
  const auto found = processes_.find(pid);
  return found != processes_.end() ? *found->second : adopt(pid);
}

TrackedProcess& ProcessTable::restart(int32_t pid) {
  TrackedProcess& fresh = *(processes_[pid] = std::make_unique<TrackedProcess>());
  fresh.known_since_ns = now_ns_;
  return fresh;
}

void ProcessTable::start_thread(TrackedProcess& process, int32_t tid, std::string_view name) {
  TrackedThread& thread = process.threads[tid];
  if (!thread.running) ++process.running_threads;
  thread = {std::string(name), next_stamp_++, true};
}

std::shared_ptr<Binary> ProcessTable::map(TrackedProcess& process, const MappingRecord& record) {
  Mapping mapping{record.start, record.start + record.size, FileOffset(), nullptr};
  if (record.path.starts_with("[uprobes")) {
    // Where the kernel runs a copy of each instruction that a uprobe has replaced.
    mapping.binary =
        std::make_shared<Binary>(Image{.kind = ImageKind::unsampled, .path = kProbeCostImage});
  } else if (!is_anonymous_mapping(record.path)) {
    mapping.binary = provider_.open_binary(record, now_ns_);
  }
  if (!mapping.binary) {
    mapping = generated_mapping(process, record);
    process.has_generated_code = true;
  } else if (is_file_binary(*mapping.binary)) {
    mapping.offset = record.offset - mapping.binary->start_in_file().value;
    process.covered.forget(mapping.start, mapping.end);
    // A loader may map a library's code more than once, and the last is the one that runs.
    if (auto found =
            interpreters_ != nullptr ? interpreters_->recognize(record.pid, mapping) : nullptr) {
      process.interpreter = std::move(found);
    }
  }
  // A file of huge pages that holds a copy of the program's start looks like a binary itself.
  const bool is_generated = mapping.binary->traits().is_generated;
  if (is_generated || without_deleted_mark(record.path) != record.path) {
    for (Mapping& old : process.space->within(mapping.start, mapping.end)) {
      const bool is_program = old.binary == process.application->binary;
      if (old.binary != mapping.binary &&
          (is_generated ? is_file_binary(*old.binary) : is_program)) {
        process.covered.add(std::move(old), now_ns_);
      }
    }
  }
  own_space(process).add(mapping);
  return std::move(mapping.binary);
}

Mapping ProcessTable::generated_mapping(const TrackedProcess& process,
                                        const MappingRecord& record) {
  const RuntimeAddress end = record.start + record.size;
  if (is_anonymous_mapping(record.path)) {
    std::shared_ptr<Binary> binary =
        anonymous_binary(*process.space, {record.pid, record.start, end});
    const FileOffset offset(record.start - binary->identify().region->start);
    return {record.start, end, offset, std::move(binary)};
  }
  // One image stands for all the mappings of a file. JITs name code by address, so it keeps those.
  if (code_files_.size() > code_files_to_sweep_) {
    absl::erase_if(code_files_, [](const auto& keyed) { return keyed.second.expired(); });
    code_files_to_sweep_ = 2 * code_files_.size() + 64;
  }
  const std::string path(without_deleted_mark(record.path));
  std::shared_ptr<Binary> binary = code_files_[path].lock();
  if (!binary) {
    code_files_[path] = binary = std::make_shared<Binary>(
        Image{.kind = ImageKind::anonymous, .path = path, .region = AnonymousRegion{kMerged}});
  }
  return {record.start, end, FileOffset(record.start.value), std::move(binary)};
}

void ProcessTable::restore_moved_code(TrackedProcess& process, int32_t tid) {
  for (Mapping& moved : process.covered.take_moved(provider_, tid, now_ns_)) {
    own_space(process).add(std::move(moved));
  }
}

// The kernel maps the program before its loader and libraries. Where the exec was not seen, as in
// old or imported recordings, a file named like the process is the better guess.
void ProcessTable::choose_application(TrackedProcess& process, const MappingRecord& record,
                                      std::shared_ptr<Binary> binary) {
  std::shared_ptr<Binary>& current = process.application->binary;
  if (!current && !is_file_binary(*binary) && is_memfd(record.path)) {
    const std::string_view name = without_deleted_mark(record.path).substr(1);
    current = std::make_shared<Binary>(Image{.kind = ImageKind::task, .path = std::string(name)});
  }
  if (!is_file_binary(*binary)) return;
  if (!current) {
    current = std::move(binary);
    return;
  }
  if (process.application_is_certain) return;
  const std::string name = name_of_thread(process, record.pid);
  if (!base_name(binary->path()).starts_with(name) ||
      base_name(current->path()).starts_with(name)) {
    return;
  }
  process.application = std::make_shared<Application>(Application{std::move(binary)});
  for (auto& [tid, thread] : process.threads) thread.stamp = next_stamp_++;
}

}  // namespace op
