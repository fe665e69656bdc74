#include "tests/stress/replay/script.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <map>

#include "daemon/sources/kernel/cpu_channel.h"
#include "libop/perf/held_child.h"
#include "libop/perf/tasks.h"
#include "tests/support/synthetic_records.h"

namespace op::stress {
namespace {

struct CapturedProcess {
  std::vector<ProcessSnapshot::Region> regions;
  std::vector<PackedSample> samples;
};

PackedSample pack(std::string_view bytes, const SampleRecord& sample) {
  if (sample.stack.empty()) return {std::string(bytes), "", bytes.size()};
  return {std::string(bytes.begin(), sample.stack.end()),
          std::string(bytes.substr(bytes.size() - sizeof(uint64_t))), bytes.size()};
}

void keep(const Record& record, std::string_view bytes,
          std::map<int32_t, CapturedProcess>& processes) {
  if (const auto* sample = std::get_if<SampleRecord>(&record.body)) {
    processes[sample->pid].samples.push_back(pack(bytes, *sample));
  } else if (const auto* mapping = std::get_if<MappingRecord>(&record.body)) {
    processes[mapping->pid].regions.push_back({*mapping, std::string(mapping->path)});
  }
}

}  // namespace

Script capture(const SamplingPlan& plan, const std::vector<std::string>& command) {
  HeldChild child(command);
  const std::vector<int> cpus = online_cpus();
  const RingSizes sizes =
      plan.ring_sizes(cpus.size(), lockable_bytes(PerfPolicy::current(), cpus.size()));
  RescueAllowance allowance;
  std::vector<std::unique_ptr<CpuChannel>> channels;
  std::vector<RecordQueue*> sources;
  EventIds ids;
  for (const int cpu : cpus) {
    const auto& channel = channels.emplace_back(CpuChannel::create(cpu, sizes, plan, allowance));
    if (!channel || !channel->track(child.pid(), plan) || !channel->sample(child.pid(), plan, ids))
      fail("cannot sample CPU {}", cpu);
    sources.insert(sources.end(), {&channel->tracking(), &channel->samples()});
  }

  const RecordDecoder decoders[] = {RecordDecoder(plan.tracking_attr()),
                                    RecordDecoder(attr_of(plan))};
  std::map<int32_t, CapturedProcess> processes;
  for (child.release(); !child.try_wait(); usleep(5000)) {
    for (const auto& channel : channels) {
      channel->tracking().refresh();
      channel->samples().refresh();
    }
    merge_by_time(sources, kEndOfTime, [&](size_t source, const TimedRecord& record) {
      keep(decoders[source % 2].decode(record.bytes), record.bytes, processes);
    });
  }

  const auto busiest = std::ranges::max_element(
      processes, {}, [](const auto& entry) { return entry.second.samples.size(); });
  if (busiest == processes.end() || busiest->second.samples.empty()) fail("no samples were taken");
  const auto kept = std::make_shared<CapturedProcess>(std::move(busiest->second));
  const auto sample = [kept](uint64_t number) -> PackedSample& {
    return kept->samples[number % kept->samples.size()];
  };
  return {kept->regions, sample, kept->samples.size()};
}

Script invent_stacks(const SamplingPlan& plan, const FunctionTable& table, uint64_t stacks) {
  constexpr uint64_t kLoadAddress = 0x10000000;
  constexpr size_t kDepth = 8;
  constexpr size_t kAddressOffset = 16;

  struct stat file {};
  if (stat(table.path.c_str(), &file) != 0) fail_errno("read", table.path);
  const MappingRecord mapping{.start = RuntimeAddress(kLoadAddress),
                              .size = static_cast<uint64_t>(file.st_size),
                              .file = {major(file.st_dev), minor(file.st_dev), file.st_ino}};
  const std::vector<uint64_t> chain(kDepth + 1, PERF_CONTEXT_USER);
  const std::string bytes = test::RecordWriter(attr_of(plan)).sample({}, {.call_chain = chain});

  // The decimal digits of a stack's number choose among ten callees at each level.
  auto sample = [=, packed = PackedSample{bytes, "", bytes.size()}](
                    uint64_t number) mutable -> PackedSample& {
    constexpr uint64_t kScatter = 2654435761;  // a prime
    const uint64_t stack = number % stacks * kScatter % stacks;
    char* word = packed.head.data() + packed.size;
    for (uint64_t scale = 10'000'000; scale > 0; scale /= 10) {
      const uint64_t caller = stack / scale / 10 + scale;
      const uint64_t function = (caller * kScatter + stack / scale % 10) % table.functions;
      const uint64_t address = kLoadAddress + table.offset + function * kFunctionBytes + 4;
      word -= sizeof(address);
      std::memcpy(word, &address, sizeof(address));
    }
    std::memcpy(packed.head.data() + kAddressOffset, word, sizeof(uint64_t));
    return packed;
  };
  return {{{mapping, table.path}}, sample, stacks};
}

}  // namespace op::stress
