#include <algorithm>

#include "libop/base/text.h"
#include "libpp/output/text/fitted_table.h"
#include "libpp/output/waiting/waiting_text.h"
#include "libpp/report/waiting/activity.h"
#include "libpp/report/waiting/deadlocks.h"
#include "libpp/report/waiting/lock_report.h"
#include "libpp/report/wording.h"
#include "libpp/select/image_patterns.h"

namespace op {
namespace {

// Unless -t is given.
constexpr size_t kMostLocksShown = 20;
constexpr size_t kMostLockPathsShown = 5;
constexpr size_t kMostCallersShown = 8;

std::string lock_in_words(std::string_view name) {
  return name.empty() ? "(not known)" : printable(name);
}

std::string thread_in_words(const Context& context) {
  return context.thread_name.empty()
             ? fmt::format("thread {}", context.tid)
             : fmt::format("thread {} ({})", context.tid, printable(context.thread_name));
}

// "lookup (cache.c:30) < serve < worker"
std::string path_in_words(const std::vector<InlineFrame>& path, Symbolizer& symbolizer) {
  std::string words;
  for (size_t level = 0; level < path.size(); ++level) {
    if (level == kMostCallersShown) return words + " < ...";
    words += (level == 0 ? "" : " < ") + printable(symbolizer.name(*path[level].function));
    if (const SourceLine line = path[level].location; level == 0 && line.known()) {
      words += fmt::format(" ({})", line_text(line));
    }
  }
  return words;
}

class LockWriter {
 public:
  LockWriter(const Report& report, OwnCallers& callers, OutputStream& out)
      : request_(report.request),
        profile_(report.profile),
        locks_(rank_locks(profile_.selection(), callers)),
        has_applications_(std::ranges::any_of(
            locks_,
            [&](const WaitedLock& lock) { return lock.application != locks_[0].application; })),
        out_(out) {}

  void write() {
    if (std::ranges::none_of(locks_, &WaitedLock::is_contended)) {
      out_.write("No thread waited for a mutex or a read-write lock.\n");
    }
    write_section(true, "Contended locks, by time waited:\n");
    write_section(false, "\nConditions, joins and semaphores, which are seldom contention:\n");
  }

 private:
  void write_section(bool contended, std::string_view title) {
    std::vector<const WaitedLock*> locks;
    uint64_t whole_ns = 0;
    for (const WaitedLock& lock : locks_) {
      if (lock.is_contended != contended) continue;
      locks.push_back(&lock);
      whole_ns += lock.ns;
    }
    if (locks.empty()) return;
    FittedTable table("rrrll");
    if (!request_.no_header) {
      out_.write(title);
      table.add({"ms", "%", "threads", "kind", "lock, and who waited for it"});
    }
    size_t rank = 0;
    for (; rank < locks.size() &&
           request_.shows_row(rank, kMostLocksShown, percent(locks[rank]->ns, whole_ns));
         ++rank) {
      add_lock(*locks[rank], whole_ns, table);
    }
    table.write(out_);
    if (rank < locks.size() && !request_.threshold) {
      out_.print("and {} more, which -t 0 lists\n", locks.size() - rank);
    }
  }

  void add_lock(const WaitedLock& lock, uint64_t whole_ns, FittedTable& table) const {
    const auto share = [&](uint64_t ns) { return fmt::format("{:.1f}", percent(ns, whole_ns)); };
    std::string name = lock.kind == lock_kind::kJoin ? "(other threads)" : lock_in_words(lock.name);
    if (has_applications_) {
      name += " in " + printable(image_name(profile_.profile().images[lock.application],
                                            request_.long_filenames));
    }
    table.add({milliseconds_text(lock.ns), share(lock.ns), std::to_string(lock.threads),
               printable(lock.kind), name});
    uint64_t rest_ns = lock.ns;
    size_t rank = 0;
    for (const WaitedLock::Path& path : lock.paths) {
      if (!request_.shows_row(rank++, kMostLockPathsShown, percent(path.ns, whole_ns))) break;
      table.add({milliseconds_text(path.ns), share(path.ns), "", "",
                 "  " + path_in_words(path.callers, profile_.symbolizer())});
      rest_ns -= path.ns;
    }
    if (rest_ns != 0) table.add({milliseconds_text(rest_ns), share(rest_ns), "", "", "  (others)"});
  }

  const ReportRequest& request_;
  const ResolvedProfile& profile_;
  std::vector<WaitedLock> locks_;
  bool has_applications_;
  OutputStream& out_;
};

}  // namespace

std::vector<std::string> describe_deadlocks(const Selection& selection, OwnCallers& callers) {
  std::vector<std::string> paragraphs;
  for (const Deadlock& deadlock : find_deadlocks(selection)) {
    const size_t threads = deadlock.waits.size();
    std::string text =
        fmt::format("There is a deadlock: {}, and did for at least {} ms.\n",
                    threads == 1 ? "a thread waits for itself"
                                 : fmt::format("{} threads wait for each other", threads),
                    milliseconds_text(deadlock.lasted_ns));
    for (const Count* wait : deadlock.waits) {
      const Context& context = selection.profile.contexts[wait->context];
      text += fmt::format("  {} waits for {}, which thread {} holds\n    in {}\n",
                          thread_in_words(context), lock_in_words(lock_of(context)),
                          holder_of(context).value_or(0),
                          path_in_words(callers.own_path(wait->stack), callers.symbolizer()));
    }
    paragraphs.push_back(std::move(text));
  }
  return paragraphs;
}

void write_deadlocks(const Selection& selection, OwnCallers& callers, OutputStream& out) {
  for (const std::string& text : describe_deadlocks(selection, callers)) out.print("{}\n", text);
}

void write_locks_text(const Report& report, OutputStream& out) {
  const ResolvedProfile& profile = report.profile;
  if (std::ranges::none_of(profile.selection().info.metrics,
                           [](const Metric& metric) { return is_wall_clock(metric); })) {
    fail("--locks needs a wall-clock profile; record one with operf --wall");
  }
  if (!has_wall_clock(profile.selection())) {
    fail("--locks needs WALL_CLOCK, which the profile specification leaves out");
  }
  OwnCallers callers(profile.profile(), profile.symbolizer());
  write_deadlocks(profile.selection(), callers, out);
  LockWriter(report, callers, out).write();
}

}  // namespace op
