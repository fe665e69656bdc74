#include "tests/e2e/waiting/scripted_threads.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "libop/base/clock.h"
#include "libop/session/writing/session_writer.h"

namespace op::test {
namespace {

constexpr uint64_t kScriptStartNs = 1'700'000'000 * kSecondNs;

std::vector<Label> labels_of(const Stretch& stretch) {
  if (stretch.wait.empty()) return {};
  if (stretch.wait.starts_with("run")) return {{dimension::kState, stretch.wait}};
  std::vector<Label> labels;
  if (stretch.holder != 0) labels.push_back({dimension::kHolder, int64_t{stretch.holder}});
  if (!stretch.lock.empty()) {
    labels.push_back({dimension::kLock, stretch.lock});
    labels.push_back({dimension::kLockKind, stretch.lock_kind});
  }
  labels.push_back({dimension::kState, thread_state::kBlocked});
  labels.push_back({dimension::kWait, stretch.wait});
  return labels;
}

}  // namespace

void ScriptedThreads::add(const Stretch& stretch) {
  const Image program{.kind = ImageKind::jit, .path = "/bin/server"};
  StackId stack = kStackRoot;
  for (const std::string& word : stretch.stack) {
    const bool is_libc = word.starts_with("c:");
    Image image = is_libc ? Image{.path = "/absent/libc.so.6"} : program;
    const uint64_t start = offsets_.try_emplace(word, 16 * (offsets_.size() + 1)).first->second;
    image.symbols = {{FileOffset(start), 16, word.substr(is_libc ? 2 : 0), RuntimeAddress(start)}};
    stack = builder_.stack(stack, builder_.frame({builder_.image(image), FileOffset(start + 8)}));
  }
  const ContextId context = builder_.context(
      {.application = builder_.image(program),
       .pid = 100,
       .tid = stretch.tid,
       .thread_name = stretch.tid == 100 ? "server" : fmt::format("worker-{}", stretch.tid),
       .labels = labels_of(stretch)});
  const uint64_t span_ns = (stretch.end_ms - stretch.begin_ms) * kMillisecondNs;
  builder_.add(
      Count{0, stack, context, kScriptStartNs + stretch.begin_ms * kMillisecondNs, span_ns, 1,
            stretch.weight_millions != 0 ? stretch.weight_millions * kMillisecondNs : span_ns});
}

void ScriptedThreads::record(const std::string& target, const Metric& metric) {
  const Profile profile = std::move(builder_).finish();
  builder_ = {};
  const SessionDirectory directory(directory_.path(), SessionDirectory::Policy::personal);
  SessionWriter writer(directory,
                       {.machine = {.cpu_type = "x86-64/generic", .architecture = "x86_64"},
                        .metrics = {metric},
                        .run = {.recorder = "operf", .target = target, .start_ns = kScriptStartNs},
                        .declared = waiting_dimensions()},
                       {.mode = WriterSettings::Mode::staged, .compact = false});
  const uint64_t samples = total_samples(profile);
  writer.flush(profile, {.received = samples, .attributed = samples});
  writer.finish();
}

Result ScriptedThreads::run_tool(const std::string& program, const Words& arguments) const {
  Words command = {tool(program), "--session-dir", directory_.path()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run(command);
}

std::string ScriptedThreads::report(const Words& arguments) const {
  const Result result = run_tool("opreport", arguments);
  EXPECT_EQ(result.status, 0) << result;
  return result.out;
}

}  // namespace op::test
