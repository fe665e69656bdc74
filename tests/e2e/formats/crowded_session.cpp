#include "tests/e2e/formats/crowded_session.h"

#include <fstream>
#include <map>

#include "libop/base/clock.h"
#include "libop/session/profile_builder.h"
#include "libop/session/writing/session_writer.h"

namespace op::test {
namespace {

constexpr uint64_t kCrowdedStartNs = 1'700'000'000 * kSecondNs;
constexpr uint32_t kCrowdedLines = 20;
constexpr char kLookup[] =
    "_ZN35a_namespace_with_a_rather_long_name36and_another_one_that_is_just_as_"
    "long5IndexIiE6lookupE";

class CrowdedProcess {
 public:
  CrowdedProcess(ProfileBuilder& builder, std::string image, int32_t pid, const Path& sources)
      : builder_(builder), image_{.kind = ImageKind::jit, .path = std::move(image)}, pid_(pid) {
    for (uint32_t i = 0; i < kCrowdedLines; ++i) {
      lines_.push_back({i, 10 + 20 * i, sources / (i < 12 ? "index.cpp" : "index.h")});
    }
  }

  void add(const Words& stack, uint64_t samples, uint32_t offset = 0) {
    StackId id = kStackRoot;
    for (const std::string& name : stack) {
      const uint64_t start = starts_.try_emplace(name, 32 * (starts_.size() + 1)).first->second;
      image_.symbols = {{.offset = FileOffset(start), .size = 32, .name = name}};
      if (name.starts_with(kLookup)) image_.symbols[0].lines = lines_;
      id = builder_.stack(id, builder_.frame({builder_.image(image_), FileOffset(start + offset)}));
    }
    const ContextId context = builder_.context({builder_.image({.path = "/bin/demo"}), pid_, pid_});
    for (uint64_t i = 0; i < samples; ++i) {
      const uint64_t begin_ns = kCrowdedStartNs + added_++ % 10 * 100 * kMillisecondNs;
      builder_.add(Count{0, id, context, begin_ns, 100 * kMillisecondNs, 1, kMillisecondNs});
    }
  }

 private:
  ProfileBuilder& builder_;
  Image image_;
  int32_t pid_;
  std::vector<SavedLine> lines_;
  std::map<std::string, uint64_t> starts_;
  uint64_t added_ = 0;
};

void add_crowded_stacks(ProfileBuilder& builder, const Path& sources) {
  CrowdedProcess first(builder, "first.jo", 1, sources);
  first.add({"main", "parse"}, 40);
  first.add({"main", "parse", "parse", "parse"}, 230);
  first.add({"main", "even"}, 50);
  first.add({"main", "even", "odd", "even"}, 100);
  for (uint32_t i = 0; i < kCrowdedLines; ++i)
    first.add({"main", kLookup + std::string("i")}, 10, i);
  first.add({"main", kLookup + std::string("l")}, 30);
  Words deep = {"main"};
  for (int i = 0; i < 60; ++i) deep.push_back("deep" + std::to_string(i));
  first.add(deep, 150);

  CrowdedProcess second(builder, "second.jo", 2, sources);
  for (int i = 0; i < 199; ++i) second.add({"leaf" + std::to_string(i)}, 1);
  second.add({std::string(60, 'a') + "!"}, 1);
}

}  // namespace

CrowdedSession::CrowdedSession(uint64_t lost) {
  for (const char* name : {"index.cpp", "index.h"}) {
    std::ofstream source(directory_ / name);
    for (int line = 1; line < 420; ++line)
      source << "\tline " << line << std::string(200, '.') << "end\n";
    source.close();
    if (lost == 0) run_ok({"touch", "-d", "2020-01-01", directory_ / name});
  }
  ProfileBuilder builder;
  add_crowded_stacks(builder, directory_.path());

  RecordingInfo recording;
  recording.metrics = {{.name = "CPU_CLOCK",
                        .count = kMillisecondNs,
                        .unit = Unit::nanoseconds,
                        .quantity = kCpuTime}};
  recording.run = {.recorder = "operf", .start_ns = kCrowdedStartNs};
  const SessionDirectory directory(directory_.path(), SessionDirectory::Policy::personal);
  SessionWriter writer(directory, recording, {.compact = false});
  writer.run().command_lines = {{1, "/bin/demo --key=<secret> in.txt"}};
  writer.flush(
      builder.profile(),
      {.received = 1000 + lost, .attributed = 1000, .lost = {{loss::kRingOverflow, lost}}});
  writer.run().end_ns = kCrowdedStartNs + kSecondNs;
  writer.finish();
}

std::string CrowdedSession::write(std::string_view name, const Words& arguments) const {
  Words command = {tool("opreport"), "--session-dir", directory_.path(), "-o", directory_ / name};
  command.insert(command.end(), arguments.begin(), arguments.end());
  run_ok(command);
  return directory_ / name;
}

}  // namespace op::test
