#include "utils/opfleet/remote_reports.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "libop/base/percentage.h"
#include "libop/base/program/program.h"
#include "libop/base/text.h"
#include "libpp/compare/operands.h"
#include "libpp/output/formats.h"
#include "libpp/output/run_report.h"
#include "utils/opdiff/command_line.h"
#include "utils/opreport/command_line.h"

namespace op::fleet {
namespace {

// A directory that goes when we do, even by a signal, as in `opfleet report | head`.
class Scratch {
 public:
  Scratch() {
    std::string pattern = std::filesystem::temp_directory_path() / "opfleet-XXXXXX";
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0 || mkdtemp(pattern.data()) == nullptr)
      fail_errno("make", pattern);
    path_ = pattern;
    const UniqueFd watched(ends[0]);
    alive_.reset(ends[1]);
    if (fork() != 0) return;
    setsid();
    for (const int fd : {ends[1], STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(fd);
    for (char nothing = 0; read(watched.get(), &nothing, 1) < 0 && errno == EINTR;) {
    }
    remove();
    _exit(0);
  }
  ~Scratch() { remove(); }

  Path new_path() { return path_ / std::to_string(++made_); }

 private:
  void remove() const {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  Path path_;
  UniqueFd alive_;
  std::atomic<int> made_ = 0;
};

PullPlan plan_for(const Arguments& local_words, const SelectOptions& options) {
  const bool has_tags = std::ranges::any_of(
      local_words, [](const std::string& word) { return word.find(':') != std::string::npos; });
  const bool shows_time = options.every_dimension && !options.without_time;
  const auto widen = [&options](const std::vector<Metric>& metrics, PullPlan& plan) {
    ReadPlan more{.callers = false, .dimensions = DimensionSet()};
    if (options.widen_plan != nullptr) options.widen_plan({.info = {.metrics = metrics}}, more);
    plan.callers |= more.callers;
    plan.origins |= more.dimensions != DimensionSet();
  };
  return {.callers = options.whole_stacks,
          .interpreter_frames = options.interpreter_frames,
          .origins = has_tags || options.every_dimension || !options.separate.empty() ||
                     !options.merge.empty() || !options.by.empty(),
          .bucket_s = shows_time || !options.by.empty() ? 0 : kDayS,
          .widen = widen};
}

void fetch_from_fleet(SelectOptions& select, const Command& command, Scratch& scratch) {
  if (!select.session_dir.empty())
    fail("--session-dir has no use here; opfleet pull keeps a session");
  select.fetch = [&](const Specification& asked, const SelectOptions& options) {
    Arguments words = asked.words;
    if (const auto place = std::ranges::find_if(words, names_a_place); place != words.end()) {
      fail(
          "{} is not on the server; select with host:, label:, event: and time:. To compare, "
          "write two of those in braces: {{ label:version=1.3 }} {{ label:version=1.4 }}",
          printable(*place));
    }
    const Query query = take_query(words);
    const std::unique_ptr<Server> server = open_http_server(command.connection);
    const SessionDirectory directory(scratch.new_path(), SessionDirectory::Policy::personal);
    pull(Store(*server, command.database), query, plan_for(words, options), directory,
         print_notice);

    Specification local = parse_specification(words);
    local.session_dir = directory.path();
    local.events = asked.events;  // some are shown only when they are named
    // It leaves nothing more out, but has the report say which time it covers.
    if (query.period) local.time = {.from = {TimeBound::Kind::absolute, query.period->begin_ns}};
    return local;
  };
}

}  // namespace

int report_on_fleet(const Command& command) {
  std::optional<ReportRequest> request = parse_report_command(command.operands);
  if (!request) return 0;
  Scratch scratch;
  fetch_from_fleet(request->profile.select, command, scratch);
  OutputStream out(request->output_file);
  run_report(*request, choose_format(*request), out, print_notice);
  return 0;
}

int diff_on_fleet(const Command& command) {
  std::optional<DiffRequest> request = parse_diff_command(command.operands);
  if (!request) return 0;
  Scratch scratch;
  fetch_from_fleet(request->options.profile.select, command, scratch);
  OutputStream out(request->output_file);
  return run_diff(*request, out, print_notice) ? 0 : kExitAboveLimit;
}

}  // namespace op::fleet
