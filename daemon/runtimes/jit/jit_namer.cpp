#include "daemon/runtimes/jit/jit_namer.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>

#include "daemon/runtimes/jit/process_namer.h"
#include "libop/base/text.h"

namespace op {
namespace {

constexpr size_t kMaxJitProcesses = 2048;
constexpr size_t kMaxJitNotices = 50;
// Anyone can write a file that is slow to read. One process gets this share of the flushing
// thread's time, and all of them together this much of one pass; the rest waits.
constexpr uint64_t kRestPerUnitOfWork = 100;
constexpr uint64_t kPassBudgetNs = 500 * kMillisecondNs;
constexpr uint64_t kLastPassBudgetNs = 10 * kSecondNs;
// The last samples of a process are at most this many batches behind the news of its end.
constexpr int kBatchesAfterEnd = 3;

JitInheritance inheritance_from(const Forebear& forebear) {
  JitInheritance inheritance{forebear.pid, forebear.known_since_ns, forebear.fork_ns};
  for (const Mapping& mapping : forebear.space->within({}, RuntimeAddress(UINT64_MAX))) {
    if (mapping.binary->traits().is_generated) inheritance.memory.add(mapping.start, mapping.end);
  }
  return inheritance;
}

}  // namespace

struct NamedProcess {
  explicit NamedProcess(int32_t pid) : namer(JitProcess(pid)) {}

  // The driving thread's, under the mutex. Of `namer` it only ever reads the pid.
  std::vector<JitFile> new_dumps;
  std::vector<JitInheritance> new_inheritances;
  std::atomic<bool> ended = false;

  // The rest is the flushing thread's.
  ProcessNamer namer;
  uint64_t rest_until_ns = 0;
  int batches_since_end = 0;
  bool is_finished = false;  // its files have been read since it ended
};

class JitNamer::State {
 public:
  explicit State(Settings settings) : settings_(settings) {}

  void track_dump(const MappingRecord& dump) {
    const std::lock_guard lock(mutex_);
    NamedProcess* process = find_or_add(dump.pid);
    if (process == nullptr || process->new_dumps.size() >= 4) return;
    if (std::optional<JitFile> file = process->namer.process().open_mapped_dump(dump)) {
      process->new_dumps.push_back(std::move(*file));
    }
  }

  void track_with_forebears(int32_t pid, const std::vector<Forebear>& forebears) {
    const std::lock_guard lock(mutex_);
    NamedProcess* process = find_or_add(pid);
    if (process == nullptr) return;
    for (const Forebear& forebear : forebears) {
      if (!processes_.contains(forebear.pid)) find_or_add(forebear.pid);
      process->new_inheritances.push_back(inheritance_from(forebear));
    }
  }

  void end(int32_t pid) {
    const std::lock_guard lock(mutex_);
    if (NamedProcess* process = running(pid)) process->ended = true;
  }

  bool holds_ended_processes() {
    const std::lock_guard lock(mutex_);
    return std::any_of(processes_.begin(), processes_.end(),
                       [](const auto& entry) { return entry.second->ended.load(); });
  }

  void use_sink(ProfileSink* sink) {
    sink_ = sink;
    for (const auto& [pid, process] : snapshot()) process->namer.forget_stored();
  }

  void edit(Batch& batch) {
    const Processes processes = snapshot();
    // The clock has been set, or the machine has slept.
    if (std::abs(batch.clock_offset_ns - clock_offset_ns_) > 100'000) {
      for (const auto& [pid, process] : processes) process->namer.forget_stored();
    }
    clock_offset_ns_ = batch.clock_offset_ns;
    if (processes.empty()) return;

    visit_anonymous_frames(batch.profile, [&](const AnonymousHit& hit) {
      // The newest process with this pid that had started by then.
      for (auto [first, last] = processes.equal_range(hit.pid); last != first;) {
        ProcessNamer& namer = (--last)->second->namer;
        if (namer.owns(hit)) return namer.note(batch.profile, hit);
      }
    });
    name_all(processes, batch, std::nullopt);
    batch.binaries.resize(batch.profile.images.size());

    const std::lock_guard lock(mutex_);
    std::erase_if(processes_, [](const auto& entry) {
      NamedProcess& process = *entry.second;
      return process.is_finished && ++process.batches_since_end > kBatchesAfterEnd;
    });
  }

  void catch_up(Moment moment) {
    Batch nothing;
    name_all(snapshot(), nothing, moment);
    if (sink_ != nullptr && nothing.ledger != Ledger()) sink_->flush({}, nothing.ledger);
  }

  std::vector<std::string> take_notices() {
    const std::lock_guard lock(mutex_);
    return std::exchange(new_notices_, {});
  }

 private:
  using Processes = std::multimap<int32_t, NamedProcess*>;

  NamedProcess* running(int32_t pid) {
    const auto [first, last] = processes_.equal_range(pid);
    return first == last || std::prev(last)->second->ended ? nullptr
                                                           : std::prev(last)->second.get();
  }

  // Null if there are too many.
  NamedProcess* find_or_add(int32_t pid) {
    NamedProcess* process = running(pid);
    if (process != nullptr || processes_.size() >= kMaxJitProcesses) return process;
    return processes_.emplace(pid, std::make_unique<NamedProcess>(pid))->second.get();
  }

  // So that no file is read under the mutex, which would hold up the draining of rings.
  Processes snapshot() {
    const std::lock_guard lock(mutex_);
    Processes processes;
    for (const auto& [pid, process] : processes_) {
      for (JitFile& dump : std::exchange(process->new_dumps, {})) {
        process->namer.process().add_dump(std::move(dump));
      }
      for (JitInheritance& inheritance : std::exchange(process->new_inheritances, {})) {
        const auto [first, last] = processes_.equal_range(inheritance.pid);
        if (first == last) continue;
        process->namer.inherit(std::prev(last)->second->namer, std::move(inheritance));
      }
      processes.emplace(pid, process.get());
    }
    return processes;
  }

  void name_all(const Processes& processes, Batch& batch, std::optional<Moment> moment) {
    NamingPass pass{.clock_offset_ns = clock_offset_ns_,
                    .bucket_ns = settings_.bucket_ns,
                    .symbols = {.keep_private_code = settings_.keep_private_code},
                    .refuse = [this](std::string_view why) { refuse(why); }};
    if (sink_ != nullptr) pass.rewrite = std::bind_front(&ProfileSink::rewrite, sink_);
    const uint64_t deadline_ns =
        monotonic_ns() + (moment == Moment::end ? kLastPassBudgetNs : kPassBudgetNs);

    for (const auto& [pid, process] : processes) {
      // Before its files are read: only then do they hold all that it will ever write. The
      // question also covers an exit whose record was lost.
      const bool has_gone = process->ended || !process->namer.process().check_running();
      const uint64_t now_ns = monotonic_ns();
      if (now_ns > deadline_ns || (!moment && !has_gone && now_ns < process->rest_until_ns)) {
        process->namer.postpone();
        continue;
      }
      pass.symbols.is_last_chance = has_gone || moment == Moment::end;
      const uint64_t cpu_before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
      if (process->namer.has_work() && process->namer.name(batch, pass)) {
        process->rest_until_ns =
            now_ns + kRestPerUnitOfWork * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns);
      }
      process->is_finished = has_gone;
    }
  }

  void refuse(std::string_view why) {
    const std::lock_guard lock(mutex_);
    const std::string notice = "JIT code stays unnamed: " + printable(why);
    if (notices_.size() < kMaxJitNotices && notices_.insert(notice).second) {
      new_notices_.push_back(notice);
    }
  }

  const Settings settings_;
  ProfileSink* sink_ = nullptr;
  int64_t clock_offset_ns_ = 0;

  std::mutex mutex_;
  // Those with the same pid are in the order of their births.
  std::multimap<int32_t, std::unique_ptr<NamedProcess>> processes_;
  std::set<std::string> notices_;
  std::vector<std::string> new_notices_;
};

JitNamer::JitNamer(Settings settings) : state_(std::make_unique<State>(settings)) {}

JitNamer::~JitNamer() = default;

ProcessHooks JitNamer::hooks() {
  return {.on_jit_dump = std::bind_front(&State::track_dump, state_.get()),
          .on_anonymous_code = std::bind_front(&State::track_with_forebears, state_.get()),
          .on_exit = std::bind_front(&State::end, state_.get())};
}

void JitNamer::name(Batch& batch) {
  state_->edit(batch);
}

void JitNamer::use_sink(ProfileSink* sink) {
  state_->use_sink(sink);
}

void JitNamer::catch_up(Moment moment) {
  state_->catch_up(moment);
}

bool JitNamer::holds_ended_processes() {
  return state_->holds_ended_processes();
}

std::vector<std::string> JitNamer::take_notices() {
  return state_->take_notices();
}

}  // namespace op
