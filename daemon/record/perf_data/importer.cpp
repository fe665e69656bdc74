#include "daemon/record/perf_data/importer.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "daemon/collect/collector.h"
#include "daemon/record/perf_data/chain_joiner.h"
#include "daemon/record/perf_data/reader.h"
#include "daemon/record/perf_data/recorded_events.h"
#include "daemon/record/perf_data/recorded_system.h"
#include "daemon/record/perf_data/round_sorter.h"
#include "daemon/sources/kernel/perf_records.h"
#include "libop/base/program/progress.h"
#include "libop/base/program/version.h"
#include "libop/base/text.h"
#include "libop/session/writing/session_writer.h"

namespace op {
namespace {

constexpr size_t kImportBatchRows = 200'000;

// What perf was asked to profile: the words after "--", or else its whole command line.
std::string recorded_target(const std::vector<std::string>& command) {
  auto start = std::find(command.begin(), command.end(), "--");
  start = start == command.end() ? command.begin() : start + 1;
  return absl::StrJoin(start, command.end(), " ");
}

// Everything that waits for the recording's events, which the pipe form gives only as it goes.
class Import {
 public:
  Import(const PerfDataHeader& header, const ImportSettings& settings)
      : header_(header),
        settings_(settings),
        events_(header),
        system_(header, settings.search),
        collector_(events_.collector_settings(), system_),
        joiner_([this](const Record& record, MetricId event) { charge(record, event); }),
        sorter_([this](const TimedRecord& record) { collect(record); }) {}

  void add(std::string_view record) {
    if (ByteReader(record).u32() == kFinishedRound) return sorter_.finish_round();
    if (!events_.has_times()) return collect({0, record});
    sorter_.add({events_.time_of(record), record});
  }

  Ledger finish(const Notify& notify) {
    sorter_.finish();
    joiner_.finish();
    if (!has_samples_) {
      fail("{} holds no samples{}", settings_.name,
           header_.counters_only ? ": `perf stat record` only counts, and `perf record` samples"
                                 : "");
    }
    events_.add_unreported_losses(collector_.ledger());
    flush();
    for (MetricId id = 0; id < events_.size(); ++id) writer_->metric(id) = events_.describe(id);
    writer_->machine() = machine();
    const Ledger ledger = writer_->run().ledger;
    directory_->append_log("operf.log",
                           fmt::format("Imported {}\n{}", settings_.name, format_ledger(ledger)));
    writer_->finish();
    report(ledger, notify);
    return ledger;
  }

 private:
  void collect(const TimedRecord& timed) {
    const auto [record, event] = events_.decode(timed.bytes);
    const auto* mapping = std::get_if<MappingRecord>(&record.body);
    if (mapping != nullptr && mapping->mode == CpuMode::kernel)
      return system_.kernel().add(*mapping);
    if (std::holds_alternative<SampleRecord>(record.body) && !std::exchange(has_samples_, true)) {
      start_clock(record.time_ns);
    }
    joiner_.add(record, event);
  }

  void charge(const Record& record, MetricId event) {
    charge_record(collector_, record, event);
    if (collector_.pending_rows() >= kImportBatchRows) flush();
  }

  // Unless perf noted the time of day, the recording is taken to end when its file was written.
  void start_clock(uint64_t first_sample_ns) {
    const uint64_t written_ns = settings_.search.recorded_ns;
    const uint64_t guess_ns = (written_ns != 0 ? written_ns : wall_clock_ns()) -
                              std::max(first_sample_ns, header_.last_sample_time);
    const uint64_t offset_ns = header_.wall_clock_offset_ns.value_or(guess_ns);
    collector_.set_clock_offset(static_cast<int64_t>(offset_ns));
    start_ns_ = first_sample_ns + offset_ns;
  }

  MachineInfo machine() const {
    MachineInfo machine = header_.machine;
    machine.cpu_type = (machine.architecture.empty() ? "unknown" : machine.architecture) + "/perf";
    machine.cpu_name = machine.cpu_model.empty() ? "unknown" : machine.cpu_model;
    return machine;
  }

  void open_session() {
    RecordingInfo recording{.machine = machine(),
                            .run = {.recorder = "opimport",
                                    .recorder_version = std::string(version()),
                                    .command = settings_.command,
                                    .target = recorded_target(header_.command),
                                    .start_ns = start_ns_,
                                    .unwind = events_.collector_settings().unwind,
                                    .stack_copy_bytes = events_.stack_copy_bytes()}};
    for (MetricId id = 0; id < events_.size(); ++id)
      recording.metrics.push_back(events_.describe(id));
    directory_.emplace(settings_.session_dir, SessionDirectory::Policy::personal);
    writer_.emplace(*directory_, std::move(recording),
                    WriterSettings{.mode = WriterSettings::Mode::staged});
  }

  void flush() {
    if (!writer_) open_session();
    Batch batch = collector_.take_batch();
    for (const std::shared_ptr<Binary>& binary : batch.binaries)
      binary->keep_if_needed(*writer_, 1);
    system_.kernel().add_names(batch);
    writer_->flush(batch.profile, batch.ledger);
  }

  void report(const Ledger& ledger, const Notify& notify) const {
    const auto warn = [&](const std::string& text) { notify("warning: " + text); };
    if (const uint64_t damaged = counter(ledger.lost, loss::kMalformed)) {
      warn(fmt::format("{} has damaged records, which are left out: {}.", settings_.name, damaged));
    }
    if (sorter_.late_records() > 0) {
      warn(fmt::format(
          "{} records were too far out of order to be sorted; record with a smaller --mmap-pages.",
          sorter_.late_records()));
    }
    if (events_.has_branch_record_stacks()) {
      warn("stacks from --call-graph=lbr are not read; record with fp or dwarf.");
    }
    const std::vector<std::string> missed = system_.binaries_missed();
    if (!missed.empty() &&
        counter(ledger.cut_stacks, cut::kNoUnwindInfo) * 20 > ledger.attributed) {
      warn(
          fmt::format("stacks end at binaries whose recorded build is not here: {}. Import again "
                      "with --root or --image-path.",
                      printable(absl::StrJoin(missed, ", "))));
    }
  }

  const PerfDataHeader& header_;
  const ImportSettings& settings_;
  RecordedEvents events_;
  RecordedSystem system_;
  Collector collector_;
  ChainJoiner joiner_;
  RoundSorter sorter_;
  bool has_samples_ = false;
  uint64_t start_ns_ = 0;
  std::optional<SessionDirectory> directory_;
  std::optional<SessionWriter> writer_;
};

}  // namespace

Ledger import_perf_data(PerfDataInput& input, const ImportSettings& settings,
                        const Notify& notify) {
  PerfDataReader reader(input, settings.name);
  std::optional<Import> import;
  {
    Progress progress(input.size() != 0 ? "Importing" : "Bytes imported");
    for (std::string_view record = reader.next(); !record.empty(); record = reader.next()) {
      if (reader.header().events.empty()) fail("{} is damaged: it lists no events", settings.name);
      if (!import) import.emplace(reader.header(), settings);
      import->add(record);
      progress.update(input.position(), input.size());
    }
  }
  for (const std::string& problem : reader.problems()) {
    notify(fmt::format("warning: {} {}.", settings.name, problem));
  }
  if (reader.has_hardware_trace()) {
    notify(
        fmt::format("warning: the hardware trace in {} is skipped; `perf inject --itrace` "
                    "turns one into samples.",
                    settings.name));
  }
  if (!import) fail("{} holds no samples", settings.name);
  return import->finish(notify);
}

}  // namespace op
