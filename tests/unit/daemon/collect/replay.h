#pragma once

#include <fmt/core.h>

#include <map>
#include <string>

#include "daemon/collect/collector.h"
#include "daemon/sources/kernel/perf_records.h"
#include "libop/perf/record_decoder.h"
#include "tests/support/synthetic_records.h"

namespace op::test {

inline constexpr uint64_t kKernelStart = 0xffffffff81000000;

// A machine on which every path names a file.
class FakeSystem final : public SystemProvider {
 public:
  std::shared_ptr<Binary> open_binary(const MappingRecord& mapping, uint64_t) override {
    std::shared_ptr<Binary>& binary = binaries[std::string(mapping.path)];
    if (!binary) binary = std::make_shared<Binary>(Image{.path = std::string(mapping.path)});
    return binary;
  }
  const Mapping* find_kernel_mapping(RuntimeAddress address, uint64_t) override {
    return kernel.contains(address) ? &kernel : nullptr;
  }
  std::optional<ProcessSnapshot> read_process(int32_t pid) override {
    return running.contains(pid) ? std::optional(running[pid]) : std::nullopt;
  }

  std::map<std::string, std::shared_ptr<Binary>> binaries;
  std::map<int32_t, ProcessSnapshot> running;
  Mapping kernel{RuntimeAddress(kKernelStart), RuntimeAddress(kKernelStart + 0x10000), FileOffset(),
                 std::make_shared<Binary>(Image{ImageKind::kernel, "kernel"})};
};

// Samples by "APPLICATION: OUTERMOST;...;INNERMOST", each frame as IMAGE+OFFSET.
using Folded = std::map<std::string, uint64_t>;

inline Folded fold(const Profile& profile) {
  Folded folded;
  for (const Count& count : profile.counts) {
    std::string frames;
    StackId stack = count.stack;
    for (; !is_root(stack); stack = profile.stacks.at(stack).parent) {
      const Frame& frame = profile.frames.at(profile.stacks.at(stack).frame);
      frames = fmt::format("{}+{:x}{}{}", profile.images.at(frame.image).path, frame.offset.value,
                           frames.empty() ? "" : ";", frames);
    }
    const Image& application = profile.images.at(profile.contexts.at(count.context).application);
    folded[application.path + (stack == kTruncatedRoot ? ": [truncated];" : ": ") + frames] +=
        count.samples;
  }
  return folded;
}

// Encodes records, decodes them and feeds them to a collector.
struct Replay {
  explicit Replay(const CollectorSettings& settings = {}, const ProcessHooks& hooks = {},
                  const perf_event_attr& attr = RecordWriter::usual_attr(PERF_SAMPLE_CALLCHAIN))
      : writer(attr), decoder(attr), collector(settings, system, hooks) {}

  void feed(std::string_view bytes, MetricId event = 0) {
    charge_record(collector, decoder.decode(bytes), event);
  }
  void map(const SyntheticTask& task, uint64_t start, const std::string& path) {
    feed(writer.mmap2(task, {start, 0x1000, path}));
  }
  // The program is mapped at 0x1000.
  void exec(const SyntheticTask& task, const std::string& path) {
    feed(writer.comm(task, path.substr(1), true));
    map(task, 0x1000, path);
  }
  void sample(const SyntheticTask& task, uint64_t address,
              const std::vector<uint64_t>& chain = {}) {
    feed(writer.sample(task, {address, address >= kKernelStart, 1, chain}));
  }
  Folded take() { return fold(collector.take_batch().profile); }

  FakeSystem system;
  RecordWriter writer;
  RecordDecoder decoder;
  Collector collector;
};

}  // namespace op::test
