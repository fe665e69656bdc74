#include "libpp/live/live_tables.h"

#include <algorithm>

#include "libop/base/text.h"
#include "libpp/live/live_lines.h"
#include "libpp/select/image_patterns.h"
#include "libpp/select/task_names.h"

namespace op {
namespace {

using TallyKind = LiveTally::Kind;

// The row that an entry belongs to, if any.
std::optional<uint32_t> row_id_of(const LiveNames& names, const LiveQuery& query,
                                  const LiveTally::Key& key) {
  if (key.kind == TallyKind::call) {
    if (query.view == LiveView::callers && key.to == query.routine) return key.routine;
    if (query.view == LiveView::callees && key.routine == query.routine)
      return static_cast<uint32_t>(key.to);
    return std::nullopt;
  }
  const uint32_t routine = key.routine;
  if (query.view == LiveView::functions) {
    if (query.binary && names.routine(routine).binary != *query.binary) return std::nullopt;
    return routine;
  }
  if (key.kind != TallyKind::self || query.is_of_routine()) return std::nullopt;
  const uint32_t binary = names.routine(routine).binary;
  if (query.binary && binary != *query.binary) return std::nullopt;
  if (query.view == LiveView::binaries) return binary;
  return query.view == LiveView::processes ? names.task(key.task).process : key.task;
}

std::vector<LiveTable::Row> ranked_rows(const LiveProfile& profile, const LiveQuery& query) {
  const LiveNames& names = profile.names();
  absl::flat_hash_map<uint32_t, size_t> index;
  struct Sum {
    uint32_t id = 0;
    Amount self;
    Amount total;
  };
  std::vector<Sum> rows;
  profile.for_each(query.metric, [&](const LiveTally::Key& key, Amount amount) {
    const std::optional<uint32_t> id = row_id_of(names, query, key);
    if (!id || !query.covers(names, key.task)) return;
    const auto [entry, is_new] = index.try_emplace(*id, rows.size());
    if (is_new) rows.push_back({.id = *id});
    rows[entry->second].total += amount;
    if (key.kind != TallyKind::through) rows[entry->second].self += amount;
  });
  std::ranges::sort(rows, {}, [&](const Sum& row) {
    return std::tuple(~(query.by_total ? row.total : row.self).weight, ~row.total.weight,
                      ~row.self.weight, row.id);
  });
  std::vector<LiveTable::Row> ranked;
  ranked.reserve(rows.size());
  for (const Sum& row : rows) ranked.push_back({row.id, row.self, row.total});
  return ranked;
}

std::string binary_label(const LiveNames& names, uint32_t binary) {
  return printable(image_name(names.image(binary), false));
}

// By task.
std::vector<std::string> command_labels(const LiveProfile& profile,
                                        const std::vector<uint32_t>& tasks) {
  ProcessCommands known(profile.info());
  for (const uint32_t id : tasks) {
    const LiveNames::Task& task = profile.names().task(id);
    known.meet(task.run, task.pid, profile.names().image(task.application));
  }
  std::vector<Arguments> commands;
  for (const uint32_t id : tasks) {
    const LiveNames::Task& task = profile.names().task(id);
    commands.push_back(known.of(task.run, task.pid, profile.names().image(task.application)));
  }
  std::vector<std::string> labels = tell_commands_apart(commands);
  for (size_t i = 0; i < tasks.size(); ++i) {
    labels[i] = printable(labels[i]);
    if (profile.names().task(tasks[i]).pid == kMerged) labels[i] += " (other processes)";
  }
  return labels;
}

void name_task_rows(const LiveProfile& profile, bool threads, LiveTable& table) {
  std::vector<uint32_t> tasks;
  for (const LiveTable::Row& row : table.rows) tasks.push_back(row.id);
  const std::vector<std::string> commands = command_labels(profile, tasks);
  for (size_t i = 0; i < tasks.size(); ++i) {
    const LiveNames::Task& task = profile.names().task(tasks[i]);
    const int32_t number = threads ? task.tid : task.pid;
    table.rows[i].detail = number == kMerged ? "-" : std::to_string(number);
    const std::string thread =
        task.tid == kMerged ? "(other threads)" : printable(task.thread_name);
    table.rows[i].name = threads && task.pid != kMerged
                             ? fmt::format("{:<15}  {}", thread, commands[i])
                             : commands[i];
  }
  table.detail_title = threads ? "tid" : "pid";
  table.name_title = threads ? fmt::format("{:<15}  command", "thread") : "command";
}

void name_routine_row(LiveNames& names, LiveTable::Row& row) {
  row.detail = binary_label(names, names.routine(row.id).binary);
  row.name = names.label(row.id);
}

LiveTable::Row subject_of(const LiveProfile& profile, const LiveQuery& query) {
  LiveNames& names = profile.names();
  LiveTable::Row subject{.id = query.routine};
  profile.for_each(query.metric, [&](const LiveTally::Key& key, Amount amount) {
    if (key.kind == TallyKind::call || key.routine != query.routine ||
        !query.covers(names, key.task)) {
      return;
    }
    subject.total += amount;
    if (key.kind == TallyKind::self) subject.self += amount;
  });
  name_routine_row(names, subject);
  return subject;
}

// Why a function near the top has no name.
std::string missing_names_note(const LiveNames& names, const LiveTable& table) {
  constexpr double kWorthTellingPercent = 5;
  for (const LiveTable::Row& row : table.rows) {
    if (percent(row.self, table.whole) < kWorthTellingPercent) continue;
    const LiveNames::Routine& routine = names.routine(row.id);
    if (routine.symbol != kNoSymbols) continue;
    for (const ImageProblem& problem : names.problems(routine.binary)) {
      if (problem.kind != ImageProblem::Kind::no_lines) return printable(problem.message);
    }
  }
  return "";
}

}  // namespace

LiveTables::LiveTables(const LiveProfile& profile)
    : profile_(profile), sources_(std::make_unique<SourceCache>()) {}

LiveTables::~LiveTables() = default;

Amount LiveTables::whole_of(const LiveQuery& query) const {
  Amount whole;
  profile_.for_each(query.metric, [&](const LiveTally::Key& key, Amount amount) {
    if (key.kind == TallyKind::self && query.covers(profile_.names(), key.task)) whole += amount;
  });
  return whole;
}

std::string LiveTables::task_name(uint32_t task) const {
  const LiveNames::Task& known = profile_.names().task(task);
  if (known.tid != kMerged)
    return fmt::format("thread {} {}", known.tid, printable(known.thread_name));
  const std::string program = binary_label(profile_.names(), known.application);
  return known.pid == kMerged ? program : fmt::format("process {} {}", known.pid, program);
}

void LiveTables::name_rows(const LiveQuery& query, std::span<LiveTable::Row> rows) const {
  if (query.view == LiveView::functions || query.view == LiveView::callers ||
      query.view == LiveView::callees) {
    for (LiveTable::Row& row : rows) name_routine_row(profile_.names(), row);
  }
}

LiveTable LiveTables::build(const LiveQuery& query) {
  LiveNames& names = profile_.names();
  LiveTable table{.whole = whole_of(query)};
  if (query.is_of_routine()) table.subject = subject_of(profile_, query);
  if (query.view != LiveView::lines) table.rows = ranked_rows(profile_, query);
  switch (query.view) {
    case LiveView::binaries:
      for (LiveTable::Row& row : table.rows) row.name = printable(names.image(row.id).path);
      table.name_title = "binary";
      break;
    case LiveView::processes:
    case LiveView::threads:
      name_task_rows(profile_, query.view == LiveView::threads, table);
      break;
    case LiveView::lines:
      add_line_rows(profile_, query, *sources_, table);
      table.has_totals = profile_.has_stacks();
      break;
    case LiveView::functions:
    case LiveView::callers:
    case LiveView::callees:
      table.detail_title = "binary";
      table.name_title = "function";
      table.has_totals = !query.is_of_routine() && profile_.has_stacks();
      if (query.is_of_routine()) table.self_title = "share";
      table.note = query.is_of_routine() && !profile_.has_stacks()
                       ? "No call stacks: record with -g."
                       : missing_names_note(names, table);
      break;
  }
  return table;
}

}  // namespace op
