#include "daemon/record/perf_data/recorded_events.h"

#include <algorithm>

#include "daemon/unwind/registers.h"

namespace op {
namespace {

constexpr char kDroppedByHardware[] = "dropped by the hardware";
constexpr uint16_t kDroppedByBpfFilter = 1 << 15;  // in the misc of a LOST_SAMPLES; asked for

bool samples_with(const perf_event_attr& attr, uint64_t fields) {
  return (attr.sample_type & fields) == fields;
}

// A recording that has lost its end does not name its processor, but perf asks for all of its
// general registers.
std::optional<Architecture> guess_processor(uint64_t register_mask) {
  if (register_mask == 0xff0fff) return Architecture::x86_64;
  if (register_mask == 0x1ffffffff) return Architecture::aarch64;
  return std::nullopt;
}

}  // namespace

RecordedEvents::RecordedEvents(const PerfDataHeader& header) : header_(header) {
  // Only the event that tracks mappings asks for build IDs. But those that perf makes up for a
  // running process have them too, and are laid out for the first event.
  const bool has_build_ids = std::ranges::any_of(
      header.events, [](const RecordedEvent& event) { return event.attr.build_id != 0; });
  for (const RecordedEvent& event : header.events) {
    for (const uint64_t id : event.ids) by_id_.emplace(id, events_.size());
    perf_event_attr attr = event.attr;
    attr.build_id = has_build_ids;
    events_.push_back({RecordDecoder(attr)});
    has_times_ &= samples_with(event.attr, PERF_SAMPLE_TIME) && event.attr.sample_id_all;
  }
}

std::optional<MetricId> RecordedEvents::event_of(std::string_view record) const {
  if (events_.size() == 1) return 0;
  const auto found = by_id_.find(events_.front().decoder.id_of(record));
  return found != by_id_.end() ? std::optional(found->second) : std::nullopt;
}

// The records that perf makes up for what was already running have no ID, and the first layout.
uint64_t RecordedEvents::time_of(std::string_view record) const {
  const uint64_t time_ns = events_[event_of(record).value_or(0)].decoder.time_of(record);
  return time_ns == UINT64_MAX ? 0 : time_ns;
}

RecordedEvents::Decoded RecordedEvents::decode(std::string_view bytes) {
  const std::optional<MetricId> id = event_of(bytes);
  Event& event = events_[id.value_or(0)];
  Record record = event.decoder.decode(bytes);
  if (record.time_ns == UINT64_MAX) record.time_ns = 0;
  if (const auto* sample = std::get_if<SampleRecord>(&record.body)) {
    if (!id) return {{.body = MalformedRecord{}}};
    ++event.samples;
    event.weight += sample->period;
  } else if (const auto* lost = std::get_if<LostRecord>(&record.body)) {
    if (lost->ring_overflow) {
      lost_from_rings_ += lost->count;
    } else {
      const uint16_t misc = ByteReader(bytes).read<perf_event_header>().misc;
      if ((misc & kDroppedByBpfFilter) == 0) lost_samples_ += lost->count;
      return {};
    }
  }
  return {record, id.value_or(0)};
}

// Where events count their own losses, perf ends the file with those counts as LOST_SAMPLES.
void RecordedEvents::add_unreported_losses(Ledger& ledger) const {
  const bool repeats = (header_.events.front().attr.read_format & PERF_FORMAT_LOST) != 0;
  const uint64_t more = lost_samples_ - (repeats ? std::min(lost_samples_, lost_from_rings_) : 0);
  if (more == 0) return;
  ledger.received += more;
  ledger.lost[repeats ? loss::kRingOverflow : kDroppedByHardware] += more;
}

Metric RecordedEvents::describe(MetricId event) const {
  Metric info = describe_recorded_event(header_.events[event]);
  const Event& seen = events_[event];
  if (info.frequency_hz != 0 && seen.samples != 0) info.count = seen.weight / seen.samples;
  return info;
}

CollectorSettings RecordedEvents::collector_settings() const {
  CollectorSettings settings;
  settings.machine = architecture_named(header_.machine.architecture);
  for (const RecordedEvent& event : header_.events) {
    const perf_event_attr& attr = event.attr;
    if (attr.sample_max_stack != 0) settings.call_chain_limit = attr.sample_max_stack;
    if (samples_with(attr, PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)) {
      settings.unwind = UnwindMethod::dwarf;
      if (header_.machine.architecture.empty())
        settings.machine = guess_processor(attr.sample_regs_user);
    } else if (samples_with(attr, PERF_SAMPLE_CALLCHAIN) && !attr.exclude_callchain_user &&
               settings.unwind == UnwindMethod::none) {
      settings.unwind = UnwindMethod::frame_pointers;
    }
  }
  return settings;
}

uint32_t RecordedEvents::stack_copy_bytes() const {
  uint32_t bytes = 0;
  for (const RecordedEvent& event : header_.events) {
    bytes = std::max(bytes, event.attr.sample_stack_user);
  }
  return bytes;
}

bool RecordedEvents::has_branch_record_stacks() const {
  return std::any_of(header_.events.begin(), header_.events.end(), [](const RecordedEvent& event) {
    return (event.attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0;
  });
}

}  // namespace op
