#include "utils/opcontrol/controller.h"

#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>

#include "daemon/control/daemon_events.h"
#include "daemon/control/saved_session.h"
#include "daemon/control/socket/server.h"
#include "libop/base/program/installed.h"
#include "libop/base/program/program.h"
#include "libop/base/text.h"
#include "libop/events/listing.h"
#include "libop/perf/event_open.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

SessionDirectory open_session_directory(const DaemonSettings& settings) {
  return {settings.session_dir, SessionDirectory::Policy::system};
}

// Returns once the daemon is ready. If it cannot start it says why itself, on our stderr.
void launch_daemon(bool paused, bool verbose) {
  const std::string program = own_tool_path("oprofiled");
  std::vector<const char*> argv = {program.c_str()};
  if (paused) argv.push_back("--paused");
  if (verbose) argv.push_back("--verbose");
  argv.push_back(nullptr);

  signal(SIGCHLD, SIG_DFL);
  pid_t child = 0;
  errno = posix_spawn(&child, argv[0], nullptr, nullptr, const_cast<char**>(argv.data()), environ);
  if (errno != 0) fail_errno("run", program);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (status != 0) fail("the daemon did not start");
}

}  // namespace

Controller::Controller(const ControlPlaces& places, Orders orders)
    : places_(places), orders_(std::move(orders)), client_(places.runtime), store_(places) {}

void Controller::run() {
  if (orders_.list_events) return print_result(list_events(EventCatalog(), try_event_either_way));
  if (orders_.status) return show_status();
  if (orders_.action == Action::dump) return dump();
  if (geteuid() != 0) {
    throw Error("Normal users are limited to either '--dump' or '--list-events'.").verbatim();
  }
  // One at a time, so that two simultaneous starts give one daemon and no setting is lost.
  const UniqueFd turn = lock_private_file(places_.open_runtime(), "opcontrol.lock", /*wait=*/true);
  daemon_ = client_.status();
  if (!daemon_) {
    was_stale_ = ControlServer::remove_stale_socket(places_);
    if (was_stale_) print_notice("Detected stale lock file. Removing.");
    store_.adopt_pending_changes();
  }
  if (!orders_.changes.empty()) change_settings();
  act();
}

void Controller::show_status() const {
  const std::optional<DaemonStatus> daemon = client_.status();
  if (!daemon) {
    print_result("Daemon not running\n");
    return print_result(describe(store_.load()));
  }
  print_result(fmt::format("Daemon {}: pid {}\n{}", daemon->sampling ? "running" : "paused",
                           daemon->pid, describe(daemon->settings)));
  if (store_.has_pending_changes()) print_result("Changed settings wait for the next daemon.\n");
  if (!daemon->problem.empty()) {
    print_result(fmt::format("Samples are not being saved: {}\n", daemon->problem));
  }
}

void Controller::dump() const {
  if (client_.ask({Command::dump})) return;
  throw Error("Unable to complete dump of oprofile data: is the oprofile daemon running?")
      .verbatim();
}

void Controller::change_settings() const {
  const DaemonSettings before = store_.load();
  const DaemonSettings after = orders_.changes.applied_to(before);
  const bool in_use = daemon_ && daemon_->settings.session_dir == after.session_dir;
  if (after.session_dir != before.session_dir && !in_use) open_session_directory(after);
  store_.save(after, daemon_.has_value());
  if (daemon_) {
    print_result(
        "The profiling daemon is currently active, so changes to the configuration\n"
        "will be used the next time you restart oprofile after a --shutdown or --deinit.\n");
  }
}

void Controller::act() const {
  switch (orders_.action) {
    case Action::none:
    case Action::dump:
      return;
    case Action::init:
      return init();
    case Action::start_daemon:
      return start_daemon();
    case Action::start:
      start_daemon();
      tell({Command::start});
      return print_result("Profiler running.\n");
    case Action::stop:
      return stop();
    case Action::shutdown:
      return shut_down();
    case Action::deinit:
      return daemon_ ? shut_down() : void();
    case Action::reset:
      return reset_or_save({Command::reset});
    case Action::save:
      return reset_or_save({Command::save, orders_.save_name});
  }
}

void Controller::init() const {
  if (daemon_) return;
  const perf_event_attr attr = dummy_event();
  if (!open_event(attr, kEveryTask, online_cpus().front())) fail_open("events", attr, kEveryTask);
  open_session_directory(store_.load());
}

void Controller::start_daemon() const {
  if (daemon_) return;
  const DaemonSettings settings = store_.load();
  if (settings.events.empty()) {
    print_result(fmt::format("Using default event: {}\n",
                             daemon_events(EventCatalog(), {}, {}).front().full_spec()));
  }
  launch_daemon(orders_.action == Action::start_daemon, orders_.verbose);
  print_result(fmt::format("Using log file {}/samples/oprofiled.log\nDaemon started.\n",
                           printable(settings.session_dir)));
}

void Controller::stop() const {
  if (!daemon_) return was_stale_ ? void() : print_notice("Daemon not running");
  if (daemon_->sampling) print_result("Stopping profiling.\n");
  tell({Command::stop});
}

void Controller::shut_down() const {
  if (!daemon_) return stop();
  if (daemon_->sampling) print_result("Stopping profiling.\n");
  print_result("Killing daemon.\n");
  const UniqueFd process = watch_process(daemon_->pid);
  tell({Command::shutdown});
  // The daemon has let go of everything before it answers; this is for scripts that run ps.
  pollfd ended{process.get(), POLLIN, 0};
  if (process) poll(&ended, 1, 5000);
}

void Controller::reset_or_save(const Request& request) const {
  std::string notice;
  if (daemon_) {
    notice = tell(request);
    print_result("Signalling daemon... done\n");
  } else if (request.command == Command::save) {
    notice = save_session(open_session_directory(store_.load()), request.argument);
  } else {
    open_session_directory(store_.load()).reset();
  }
  if (!notice.empty()) print_notice(notice);
}

std::string Controller::tell(const Request& request) const {
  const std::optional<std::string> reply = client_.ask(request);
  if (!reply) fail("the daemon has gone; see its log, samples/oprofiled.log");
  return *reply;
}

}  // namespace op
