#include <algorithm>

#include "libop/base/text.h"
#include "libpp/output/text/fitted_table.h"
#include "libpp/output/waiting/waiting_text.h"
#include "libpp/report/notices.h"
#include "libpp/report/waiting/thread_groups.h"
#include "libpp/report/wording.h"
#include "libpp/select/image_patterns.h"

namespace op {
namespace {

constexpr size_t kMostDigestGroups = 20;
constexpr size_t kMostIdleDigestGroups = 5;
constexpr size_t kMostDigestPlaces = 10;
constexpr double kLeastDigestPercent = 0.5;

class WaitingDigest {
 public:
  WaitingDigest(const ResolvedProfile& profile, const ReportRequest& request, OutputStream& out)
      : profile_(profile),
        request_(request),
        callers_(profile.profile(), profile.symbolizer()),
        summary_(summarize_threads(profile.selection(), callers_, !request.profile.show_idle)),
        out_(out) {
    for (const ThreadGroup& group : summary_.groups) all_ns_ += group.total_ns;
    for (const TimeSpent& place : summary_.places) busy_ns_ += place.ns;
  }

  void write() {
    out_.print("{}, {} in {}\n\n",
               digest_heading(profile_.selection(), summary_.elapsed_ns, summary_.runs),
               counted(summary_.threads, "thread"),
               counted(summary_.processes, "process", "processes"));
    write_deadlocks(profile_.selection(), callers_, out_);
    write_groups();
    write_places();
    const bool has_contention = std::ranges::any_of(summary_.places, [&](const TimeSpent& place) {
      return place.activity == wait_reason::kLock && percent(place.ns, busy_ns_) >= 1;
    });
    out_.print("\n{}opreport -l lists every function, and --tree their callers.\n",
               has_contention ? "opreport --locks names the locks. " : "");
  }

 private:
  std::string name_of(const Function& function) const {
    const std::string image =
        printable(image_name(profile_.profile().images[function.image], request_.long_filenames));
    if (function.kind == Function::Kind::rest) return image;
    if (function.kind == Function::Kind::unnamed) return function.name + " of " + image;
    return abbreviate(printable(profile_.symbolizer().name(function)), kLongestDigestName);
  }

  std::vector<const ThreadGroup*> shown_groups() const {
    std::vector<const ThreadGroup*> shown;
    size_t idle = 0;
    for (const ThreadGroup& group : summary_.groups) {
      const double share = percent(group.total_ns, group.is_idle ? all_ns_ : busy_ns_);
      if (group.is_idle ? request_.shows_row(idle++, kMostIdleDigestGroups, share)
                        : request_.shows_row(shown.size(), kMostDigestGroups, share)) {
        shown.push_back(&group);
      }
    }
    return shown;
  }

  // Running, runnable, and then the waits by their time.
  static std::vector<std::string_view> shown_states(const std::vector<const ThreadGroup*>& groups) {
    std::map<std::string_view, uint64_t> times;
    for (const ThreadGroup* group : groups) {
      for (const auto& [state, ns] : group->ns_by_state) {
        if (percent(ns, group->total_ns) >= 0.05) times[state] += ns;
      }
    }
    std::vector<std::string_view> states = {thread_state::kRunning, thread_state::kRunnable};
    for (const auto& [state, ns] : times) {
      if (std::ranges::count(states, state) == 0) states.push_back(state);
    }
    std::stable_sort(states.begin() + 2, states.end(),
                     [&](std::string_view a, std::string_view b) { return times[a] > times[b]; });
    return states;
  }

  void write_groups() {
    const std::vector<const ThreadGroup*> groups = shown_groups();
    const std::vector<std::string_view> states = shown_states(groups);
    FittedTable table("lrr" + std::string(states.size(), 'r') + "l");
    std::vector<std::string> cells = {"thread", "count", "total ms"};
    for (const std::string_view state : states) cells.push_back(printable(state));
    cells.emplace_back("mostly");
    table.add(cells);
    size_t threads_left = summary_.threads;
    for (const ThreadGroup* group : groups) {
      threads_left -= group->threads;
      cells = {printable(group->name) + (group->is_idle   ? " (idle)"
                                         : group->is_main ? " (main)"
                                                          : ""),
               std::to_string(group->threads), milliseconds_text(group->total_ns)};
      for (const std::string_view state : states) {
        const auto time = group->ns_by_state.find(state);
        cells.push_back(time == group->ns_by_state.end()
                            ? "-"
                            : fmt::format("{:.1f}%", percent(time->second, group->total_ns)));
      }
      cells.push_back(fmt::format("{} in {}", printable(group->mostly.activity),
                                  name_of(*group->mostly.function)));
      table.add(cells);
    }
    table.write(out_);
    if (threads_left != 0) {
      out_.print("and {}, which -t 0 lists\n", counted(threads_left, "more thread"));
    }
  }

  void write_places() {
    FittedTable table("rrll");
    table.add({"ms", "%", "state", "function"});
    size_t rank = 0;
    for (const TimeSpent& place : summary_.places) {
      const double share = percent(place.ns, busy_ns_);
      if (!request_.shows_row(rank++, kMostDigestPlaces, share)) break;
      if (!request_.threshold && rank > 1 && share < kLeastDigestPercent) break;
      table.add({milliseconds_text(place.ns), fmt::format("{:.1f}", share),
                 printable(place.activity), name_of(*place.function)});
    }
    if (summary_.places.empty()) return;
    out_.print("\nWhere the time went{}:\n",
               busy_ns_ == all_ns_ ? "" : ", without idle threads' waits (--show-idle adds them)");
    table.write(out_);
  }

  const ResolvedProfile& profile_;
  const ReportRequest& request_;
  OwnCallers callers_;
  ThreadSummary summary_;
  uint64_t all_ns_ = 0;
  uint64_t busy_ns_ = 0;  // without what idle pools take in
  OutputStream& out_;
};

}  // namespace

void write_waiting_digest(const DigestRequest& request, OutputStream& out) {
  const ResolvedProfile profile =
      load_profile(request.specification, request.report.profile, kWaitingNeeds, request.notify);
  WaitingDigest(profile, request.report, out).write();
  for (const std::string& notice : profile_notices(profile)) request.notify(notice);
}

}  // namespace op
