#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <vector>

#include "libop/base/clock.h"
#include "libop/base/error.h"
#include "libop/session/profile_builder.h"
#include "libop/session/reading/session_reader.h"
#include "libop/session/writing/session_writer.h"
#include "tests/support/paths.h"

namespace op::test {

inline constexpr uint64_t kSomeMidnightNs = 20'000 * 86400 * kSecondNs;

// A profile without its numbering: the samples and weight of each fully spelled-out key.
using Spelled = std::map<std::string, std::pair<uint64_t, uint64_t>>;

inline Spelled spell(const Profile& profile) {
  Spelled rows;
  for (const Count& count : profile.counts) {
    const Context& context = profile.contexts[count.context];
    std::string key = fmt::format(
        "{} {} {}/{}/{} {} {}+{}", count.metric, profile.images[context.application].path,
        context.pid, context.tid, context.cpu, context.thread_name, count.begin_ns, count.span_ns);
    StackId stack = count.stack;
    for (; !is_root(stack); stack = profile.stacks[stack].parent) {
      const Frame& frame = profile.frames[profile.stacks[stack].frame];
      key += fmt::format(" {}+{}{}", profile.images[frame.image].path, frame.offset.value,
                         frame.is_return_address ? "r" : "");
    }
    if (stack == kTruncatedRoot) key += " cut";
    rows[key].first += count.samples;
    rows[key].second += count.weight;
  }
  return rows;
}

// `samples` in one place of `application`, in the 10 ms that start `second` seconds in.
inline Profile one_count(const std::string& application, uint64_t samples, uint64_t second = 0,
                         int32_t pid = 7) {
  ProfileBuilder builder;
  const ImageId image = builder.image({.path = application});
  builder.add(Count{.stack = builder.stack(kStackRoot, builder.frame({image, FileOffset(64)})),
                    .context = builder.context({image, pid, pid, 0, "worker"}),
                    .begin_ns = kSomeMidnightNs + second * kSecondNs,
                    .span_ns = 10 * kMillisecondNs,
                    .samples = samples,
                    .weight = samples * 1000});
  return std::move(builder).finish();
}

inline void flush_attributed(SessionWriter& writer, const Profile& batch) {
  writer.flush(batch, {.received = total_samples(batch), .attributed = total_samples(batch)});
}

struct SessionFixture : testing::Test {
  Path current() const { return temp.path() / "data/samples/current"; }
  Session read() const { return read_session(current()); }

  std::vector<Path> sample_files() const {
    std::vector<Path> files;
    for (const auto& entry : std::filesystem::directory_iterator(current())) {
      if (entry.path().extension() == ".samples") files.push_back(entry.path());
    }
    std::sort(files.begin(), files.end());
    return files;
  }

  TempDir temp;
  SessionDirectory directory{temp / "data", SessionDirectory::Policy::personal};
  RecordingInfo recording = {.metrics = {{.name = "CPU_CLOCK", .count = 1000}}};
};

}  // namespace op::test
