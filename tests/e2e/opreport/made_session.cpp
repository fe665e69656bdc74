#include "tests/e2e/opreport/made_session.h"

#include <map>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/session/profile_builder.h"

namespace op::test {
namespace {

// The Nth function has 16 bytes at 0x1000 * N, and lines 10 * N and the next of /src/demo.c.
class MadeProfile {
 public:
  void add(const MadeSamples& row) {
    const Image application{.kind = ImageKind::jit, .path = row.application};
    StackId stack = kStackRoot;
    for (const std::string& name : row.stack) {
      stack = name == "..." ? kTruncatedRoot : builder_.stack(stack, frame_of(name, application));
    }
    builder_.add(Count{row.event, stack,
                       builder_.context({builder_.image(application), row.pid, row.tid, row.cpu,
                                         row.thread, kMerged, row.labels}),
                       (kMadeStartS + row.second) * kSecondNs, kSecondNs, row.samples,
                       row.samples * row.period});
  }

  const Profile& profile() const { return builder_.profile(); }

 private:
  FrameId frame_of(const std::string& name, Image image) {
    const uint32_t number = numbers_.try_emplace(name, numbers_.size() + 1).first->second;
    const FileOffset start(uint64_t{0x1000} * number);
    if (name == "anon") {
      image = {.kind = ImageKind::anonymous, .path = "anon (tgid:10 range:0x1000-0x9000)"};
    } else if (name.starts_with("k:")) {
      image = {.kind = ImageKind::kernel, .path = "/proc/kallsyms"};
      image.symbols = {{.offset = start, .size = 16, .name = name.substr(2)}};
    } else {
      image.symbols = {{start,
                        16,
                        name,
                        RuntimeAddress(start.value),
                        std::string(16, '\x90'),
                        {{0, 10 * number, "/src/demo.c"}, {4, 10 * number + 1, "/src/demo.c"}}}};
    }
    return builder_.frame({builder_.image(image), start + 8});
  }

  ProfileBuilder builder_;
  std::map<std::string, uint32_t> numbers_;
};

}  // namespace

MadeSession::MadeSession() {
  recording_.machine = {.cpu_type = "x86-64/generic", .cpu_name = "AMD64 generic", .cpu_mhz = 2000};
  recording_.metrics = {{.name = "CPU_CLOCK", .description = "time", .count = 1000},
                        {.name = "PAGE_FAULTS", .description = "faults", .count = 1000}};
  recording_.run = {.recorder = "operf", .target = "./demo", .start_ns = kMadeStartS * kSecondNs};
}

void MadeSession::record(const std::vector<MadeSamples>& rows) {
  MadeProfile made;
  for (const MadeSamples& row : rows) made.add(row);
  Ledger ledger = ledger_;
  ledger.attributed = total_samples(made.profile());
  ledger.received = ledger.attributed + ledger.total_lost();
  const SessionDirectory session(directory_.path(), SessionDirectory::Policy::personal);
  SessionWriter writer(session, recording_, {.compact = false});
  writer.flush(made.profile(), ledger);
  writer.finish();
}

Words MadeSession::command(Words arguments) const {
  arguments.insert(arguments.begin(), {tool("opreport"), "--session-dir=" + (directory_ / "")});
  return arguments;
}

Result MadeSession::try_report(const Words& arguments) const {
  return run(command(arguments), {.directory = directory_.path(), .environment = {"TZ=UTC"}});
}

std::string MadeSession::report(const Words& arguments) const {
  const Result result = try_report(arguments);
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(result.err, "");
  return result.out;
}

Words MadeSession::rows(Words arguments) const {
  arguments.emplace_back("-n");
  Words lines;
  for (const std::string& line : split(report(arguments), '\n')) {
    if (line.starts_with("-----")) continue;
    lines.emplace_back(line.starts_with("  ") && line[2] != ' ' ? "  " : "");
    for (const std::string& word : split(line, ' ')) lines.back() += word + " ";
    lines.back().pop_back();
  }
  return lines;
}

std::string MadeSession::refusal(const Words& arguments) const {
  const Result result = try_report(arguments);
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_EQ(result.out, "");
  return result.err;
}

}  // namespace op::test
