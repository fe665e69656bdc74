#pragma once

#include <map>
#include <set>

#include "libpp/fleet/push/dictionary_sender.h"

namespace op::fleet {

// Whose samples they are.
struct Origin {
  std::string host;                           // empty: the name that the session recorded
  std::map<std::string, std::string> labels;  // see require_label()
};

// Throw for what could not be selected or shown later.
void require_host(const std::string& name);
void require_label(const std::string& key, const std::string& value);

struct PushTotals {
  uint64_t sent = 0;       // samples that the server lacked
  uint64_t there = 0;      // those that it had
  uint64_t too_old = 0;    // for the retention
  uint64_t unsettled = 0;  // of a restated metric, whose run has not finished
  bool is_damaged = false;
};

// Brings the server level with one session, as often as it is asked to.
class Pusher {
 public:
  // `store` must outlive it. Each different notice is given once.
  Pusher(const Store& store, const Path& session, Origin origin, SearchPaths paths, Notify notify);

  // Unless `to_the_end`, it leaves the minute that is still being recorded. After a throw the next
  // call finds out what arrived.
  PushTotals push(bool to_the_end);

  Snapshot& snapshot() { return snapshot_; }
  const std::string& host() const { return origin_.host; }

 private:
  void check_session();
  void ask_server(const About& about);
  std::vector<Stretch> due_stretches(const Holdings& session, const About& about, bool to_the_end,
                                     PushTotals& totals) const;
  void describe_session(uint32_t week, bool with_ledger);
  uint64_t send(std::span<const Stretch> stretches);
  void say(const std::string& notice);

  const Store& store_;
  Origin origin_;
  const Notify notify_;
  Snapshot snapshot_;
  SessionScan scan_{snapshot_};
  SearchPaths paths_;
  std::optional<DictionarySender> dictionary_;
  uint64_t session_ = 0;  // the fleet's ID for it

  // What the server is known to have. It is asked again after a failure, and every hour.
  uint64_t asked_ns_ = 0;
  uint64_t setup_ns_ = 0;
  Holdings on_server_;
  std::map<uint32_t, uint64_t> described_;  // by week: a hash of what its row of sessions says

  std::set<std::string> said_;
};

}  // namespace op::fleet
