#include "libop/base/program/heap.h"
#include "libop/base/program/program.h"
#include "libop/base/text.h"
#include "libop/session/writing/session_directory.h"
#include "libpp/fleet/pull/inventory.h"
#include "libpp/select/sessions/session_finder.h"
#include "utils/opfleet/remote_reports.h"

namespace op::fleet {
namespace {

void refuse_words(const Command& command, const Arguments& words, std::string_view advice = "") {
  if (words.empty()) return;
  fail("opfleet {} does not take \"{}\"{}", command.verb, printable(words.front()), advice);
}

Query query_of(const Command& command) {
  Arguments words = command.operands;
  Query query = take_query(words);
  refuse_words(command, words,
               "; the server selects by host:, label:, event: and time:, and a report by the rest");
  return query;
}

int push_sessions(const Command& command, const Store& store) {
  Arguments others = command.operands;
  std::erase_if(others, [&](const std::string& word) {
    return !command.follow && word.starts_with("session:");
  });
  refuse_words(command, others, "; it sends whole sessions, and follows only the current one");
  const Specification specification = parse_specification(command.operands);
  const Path session_dir = find_session_dir(specification, command.session_dir, print_notice);
  const SearchPaths paths{.image_paths = {command.image_paths.begin(), command.image_paths.end()}};
  if (command.follow) {
    const FollowRequest request{session_dir / "samples" / kCurrentSession, command.origin, paths,
                                command.interval_s.value_or(kMinuteS)};
    if (!follow(store, request, print_notice))
      fail("stopped before all samples were sent; the next push sends them");
    return 0;
  }
  bool is_damaged = false;
  for (const Path& session : find_sessions(specification, session_dir)) {
    Pusher pusher(store, session, command.origin, paths, print_notice);
    const PushTotals totals = pusher.push(/*to_the_end=*/true);
    print_notice(fmt::format(
        "Sent {} samples as {}{}.", totals.sent, pusher.host(),
        totals.there != 0 ? fmt::format("; the server had {} already", totals.there) : ""));
    if (totals.too_old != 0) {
      print_notice(
          fmt::format("warning: {} samples are older than the server keeps, and were not "
                      "sent; opfleet init --keep changes that",
                      totals.too_old));
    }
    if (totals.unsettled != 0) {
      print_notice(fmt::format(
          "{} samples can still change, and wait until their run has finished.", totals.unsettled));
    }
    is_damaged |= totals.is_damaged;
  }
  return is_damaged ? 1 : 0;
}

void pull_session(const Command& command, const Store& store) {
  const Query query = query_of(command);
  store.about();  // before a directory is made
  const SessionDirectory directory(
      command.session_dir.empty() ? kDefaultSessionDir : command.session_dir,
      SessionDirectory::Policy::personal);
  const PullTotals totals =
      pull(store, query, {.bucket_s = command.bucket_s}, directory, print_notice);
  print_notice(fmt::format("Wrote {} samples of {} host{} to {}, in buckets of {}.", totals.samples,
                           totals.hosts, totals.hosts == 1 ? "" : "s",
                           printable(directory.path().native()), bucket_name(totals.bucket_s)));
}

int opfleet(const Arguments& arguments) {
  const std::optional<Command> command = parse_fleet_command(arguments);
  if (!command) return 0;
  if (command->verb != "push") tune_heap_for_short_run();
  if (command->verb == "report") return report_on_fleet(*command);
  if (command->verb == "diff") return diff_on_fleet(*command);

  const std::unique_ptr<Server> server = open_http_server(command->connection);
  const Store store(*server, command->database);
  if (command->verb == "push") return push_sessions(*command, store);
  if (command->verb == "pull") {
    pull_session(*command, store);
  } else if (command->verb == "list") {
    print_result(format_inventory(take_inventory(store, query_of(*command))));
  } else if (command->verb == "init") {
    refuse_words(*command, command->operands);
    set_up(store, command->setup, print_notice);
  } else {
    refuse_words(*command, command->operands);
    print_notice(fmt::format("Days of samples deleted: {}.", expire(store)));
  }
  return 0;
}

}  // namespace
}  // namespace op::fleet

int main(int argc, char** argv) {
  return op::run_main("opfleet", argc, argv, op::fleet::opfleet);
}
