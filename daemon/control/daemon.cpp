#include "daemon/control/daemon.h"

#include <algorithm>

#include "daemon/control/process_setup.h"
#include "daemon/control/settings/settings_store.h"
#include "daemon/control/socket/server.h"
#include "daemon/control/system_profiler.h"
#include "libop/base/program/process_limits.h"
#include "libop/base/text.h"

namespace op {
namespace {

// Anyone may ask for a dump, but not keep the daemon writing: ordinary users' requests gather,
// and one dump answers them all.
constexpr uint64_t kGuestDumpIntervalNs = 500 * kMillisecondNs;
constexpr size_t kMaxGuestDumps = 256;
constexpr std::ptrdiff_t kMaxGuestDumpsPerUser = 32;

Reply reply_to(const std::function<std::string()>& work) {
  try {
    return {Reply::Outcome::ok, work()};
  } catch (const Error& error) {
    return {error.is_verbatim() ? Reply::Outcome::verbatim : Reply::Outcome::error, error.what()};
  }
}

class RequestLoop {
 public:
  RequestLoop(ControlServer& server, SystemProfiler& profiler, int stop_signals)
      : server_(server), profiler_(profiler), stop_signals_(stop_signals) {}

  // Gives those who asked for the end, and wait to hear that it has come.
  std::vector<Call> run() {
    while (shutdowns_.empty()) {
      std::vector<pollfd> watched = server_.descriptors();
      watched.push_back({stop_signals_, POLLIN, 0});
      const uint64_t deadline_ns =
          guest_dumps_.empty() ? next_check_ns_ : std::min(next_check_ns_, next_guest_dump_ns_);
      if (profiler_.poll(watched, deadline_ns)) {
        if (watched.back().revents != 0) break;
        for (Call& call : server_.take_calls()) take(std::move(call));
        // However fast clients come, the rings get their turn.
        profiler_.poll({}, monotonic_ns() + kMillisecondNs);
      }
      if (!guest_dumps_.empty() && monotonic_ns() >= next_guest_dump_ns_) dump_for_guests();
      if (monotonic_ns() < next_check_ns_) continue;
      if (!server_.is_reachable()) {
        profiler_.log("the control socket was deleted, so nobody could end this daemon later");
        break;
      }
      profiler_.maintain();
      next_check_ns_ = monotonic_ns() + kSecondNs;
    }
    return std::move(shutdowns_);
  }

 private:
  void take(Call call) {
    if (call.user == 0) profiler_.log_if_verbose("request: " + printable(encode(call.request)));
    if (call.request.command == Command::shutdown) {
      shutdowns_.push_back(std::move(call));
    } else if (call.request.command == Command::dump && call.user != 0) {
      queue_guest_dump(std::move(call));
    } else {
      call.answer(reply_to([&] { return carry_out(call.request); }));
    }
  }

  std::string carry_out(const Request& request) {
    switch (request.command) {
      case Command::status:
        return encode(profiler_.status());
      case Command::save:
        return profiler_.save(request.argument);
      case Command::dump:
        profiler_.dump(/*thorough=*/true);
        break;
      case Command::start:
        profiler_.start();
        break;
      case Command::stop:
        profiler_.stop();
        break;
      case Command::reset:
        profiler_.reset();
        break;
      case Command::shutdown:
        break;
    }
    return {};
  }

  void queue_guest_dump(Call call) {
    const auto same_user = [&](const Call& other) { return other.user == call.user; };
    if (guest_dumps_.size() >= kMaxGuestDumps ||
        std::count_if(guest_dumps_.begin(), guest_dumps_.end(), same_user) >=
            kMaxGuestDumpsPerUser) {
      return call.answer({Reply::Outcome::error, "too many dumps are waiting; try again"});
    }
    guest_dumps_.push_back(std::move(call));
  }

  void dump_for_guests() {
    const Reply reply = reply_to([&] {
      profiler_.dump(/*thorough=*/false);
      return std::string();
    });
    for (const Call& call : std::exchange(guest_dumps_, {})) call.answer(reply);
    next_guest_dump_ns_ = monotonic_ns() + kGuestDumpIntervalNs;
  }

  ControlServer& server_;
  SystemProfiler& profiler_;
  int stop_signals_;
  std::vector<Call> shutdowns_;
  std::vector<Call> guest_dumps_;
  uint64_t next_guest_dump_ns_ = 0;
  uint64_t next_check_ns_ = 0;
};

}  // namespace

void run_daemon(const DaemonOptions& options) {
  const UniqueFd stop_signals = catch_stop_signals();
  std::vector<Call> shutdowns;
  Reply last_word;
  {
    ControlServer server(options.places);
    const SettingsStore store(options.places);
    store.adopt_pending_changes();
    const DaemonSettings settings = store.load();
    if (chdir("/") != 0) fail_errno("enter", "/");
    raise_thread_priority();
    drop_needless_capabilities();

    SystemProfiler profiler(settings, options.command,
                            {options.notice, options.echo, options.verbose});
    if (!options.paused) profiler.start();
    options.on_ready();
    try {
      shutdowns = RequestLoop(server, profiler, stop_signals.get()).run();
    } catch (const std::exception& error) {
      profiler.log(std::string("oprofiled has failed: ") + error.what());
      throw;
    }
    last_word = reply_to([&] {
      profiler.finish();
      return std::string();
    });
  }
  // Only now, with the locks and the counters free for the next daemon.
  for (const Call& call : shutdowns) call.answer(last_word);
  if (last_word.outcome != Reply::Outcome::ok) throw Error(last_word.text);
}

}  // namespace op
