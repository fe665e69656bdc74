#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "daemon/sources/calls/probe_news.h"
#include "daemon/sources/calls/probes/breakpoints.h"
#include "daemon/sources/calls/probes/uprobes.h"

namespace op {

// Keeps probes in every thread and library of the profiled processes, as they come and go. Any
// thread may use it. What goes wrong with one of them becomes a notice.
class ProbePlacer {
 public:
  // With `use_uprobes`, the breakpoints serve only as tripwires.
  ProbePlacer(ProbeCatalog& catalog, const ProbeRings& rings, ProbeNews& news, bool use_uprobes,
              size_t breakpoints);
  ~ProbePlacer();

  void set_counting(bool on);

  // For a traced thread, which should be stopped if it is new. One that is known is left as it is.
  void add_thread(pid_t tid);
  void remove_thread(pid_t tid);
  // With uprobes: the thread has stopped on its way out. Only a process's first one matters.
  void note_leader_exit(pid_t pid);
  bool uses_uprobes() const { return uprobes_.has_value(); }
  // The process has just begun another program.
  void restart(pid_t pid);
  // The thread has stopped with kTripwireSignal.
  void check_tripwire(pid_t tid);
  // Takes back the hit that the thread has just had at a breakpoint. False if there is none there.
  bool retract_hit(pid_t tid, RuntimeAddress address);

  // For a process that cannot be traced, whose changes only poll() finds.
  void add_untraced(pid_t pid);
  // Catches up with the changes at which nothing stopped. It waits for no other thread.
  void poll();

  void tell(std::string notice) { news_.post({.notice = std::move(notice)}); }

 private:
  using Groups = std::vector<std::shared_ptr<ProbeGroup>>;
  struct Thread {
    Groups breakpoints;
    Tripwire tripwire;
    uint64_t crossings_seen = 0;
    bool is_overdue = false;  // it had crossed the tripwire unseen at the last poll
  };
  struct Process {
    pid_t pid = 0;
    bool is_traced = true;
    bool is_leaderless = false;  // see Uprobes::hold_links()
    std::map<pid_t, Thread> threads;
    std::map<std::tuple<uint32_t, uint32_t, uint64_t>, std::shared_ptr<const ProbedFile>> files;
    std::vector<Placement> placements;
    Groups uprobes;
    RuntimeAddress tripwire;  // 0 if its threads are to have none
  };
  using MappedFiles = std::map<std::shared_ptr<const ProbedFile>, std::vector<MappingRecord>>;

  Process* process_with(pid_t tid);
  void start_thread(Process& process, pid_t tid);
  void end_thread(Process& process, pid_t tid);
  void end_process(pid_t pid);
  void update_link_holding();
  void follow_threads(Process& process);
  static bool is_unwatched(Process& process);

  MappedFiles mapped_files(Process& process);
  void scan(Process& process, bool is_late);
  void drop_unmapped(Process& process, const MappedFiles& mapped);
  std::optional<Placement> fit(const Process& process, const MappedFiles::value_type& mapped);
  void place(Process& process, const Placement& placement, pid_t tid);
  void move_tripwires(Process& process, RuntimeAddress address);
  void remove(Groups& groups, const ProbedFile* file = nullptr);

  ProbeCatalog& catalog_;
  const ProbeRings& rings_;
  ProbeNews& news_;
  const size_t capacity_;  // of a process
  std::optional<Uprobes> uprobes_;

  std::mutex mutex_;
  bool counting_ = false;
  std::map<pid_t, Process> processes_;
  std::map<pid_t, pid_t> process_of_thread_;
};

}  // namespace op
