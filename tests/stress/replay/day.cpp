#include "tests/stress/replay/day.h"

#include <random>

#include "libop/base/clock.h"
#include "libop/session/profile_builder.h"
#include "libop/session/writing/session_writer.h"

namespace op::stress {

void record_a_day(const Path& session_dir, const FunctionTable& table,
                  uint64_t samples_per_second) {
  constexpr uint64_t kDayNs = 86400 * kSecondNs;
  constexpr uint64_t kFlushNs = 3 * kSecondNs;
  constexpr uint64_t kBucketNs = 10 * kMillisecondNs;
  constexpr int32_t kPrograms = 4;
  const uint64_t end_ns = wall_clock_ns() / kSecondNs * kSecondNs;
  const SessionDirectory directory(session_dir, SessionDirectory::Policy::personal);
  SessionWriter writer(
      directory,
      {.metrics = {{.name = "CPU_CLOCK", .count = kMillisecondNs, .unit = Unit::nanoseconds}},
       .run = {.recorder = "stress_replay", .start_ns = end_ns - kDayNs}},
      {});
  std::mt19937_64 random(1);
  for (uint64_t begin_ns = end_ns - kDayNs; begin_ns < end_ns; begin_ns += kFlushNs) {
    ProfileBuilder batch;
    const ImageId code = batch.image({.path = table.path});
    std::vector<ContextId> contexts;
    for (int32_t pid = 1; pid <= kPrograms; ++pid) {
      const ImageId program = batch.image({ImageKind::task, fmt::format("service{}", pid)});
      contexts.push_back(batch.context({program, pid, pid, pid % 2, "worker"}));
    }
    const uint64_t samples = samples_per_second * (kFlushNs / kSecondNs);
    for (uint64_t sample = 0; sample < samples; ++sample) {
      // Low numbers are hot.
      const uint64_t function = random() % (1 + random() % table.functions);
      const FrameId frame =
          batch.frame({code, FileOffset(table.offset + function * kFunctionBytes)});
      batch.add(Count{.stack = batch.stack(kStackRoot, frame),
                      .context = contexts[random() % kPrograms],
                      .begin_ns = begin_ns + random() % kFlushNs / kBucketNs * kBucketNs,
                      .span_ns = kBucketNs,
                      .samples = 1,
                      .weight = kMillisecondNs});
    }
    writer.flush(batch.profile(), {.received = samples, .attributed = samples});
  }
  writer.finish();
}

}  // namespace op::stress
