// Records a made-up service through the real writer, at times of the caller's choosing, so that
// hours of flushes and compaction take a moment.
#include <fmt/core.h>

#include <cmath>
#include <map>
#include <random>

#include "libop/base/clock.h"
#include "libop/base/program/program.h"
#include "libop/base/text.h"
#include "libop/session/profile_builder.h"
#include "libop/session/writing/session_writer.h"

namespace op {
namespace {

struct Script {
  std::string directory, host = "simulated", odd_name;
  std::map<std::string, uint64_t> numbers = {
      {"start", 0},                   // in seconds since the Unix epoch
      {"flushes", 20},  {"step", 3},  // seconds from one to the next
      {"samples", 100},               // in each
      {"stacks", 300},                // a few are hot, and most are rare
      {"depth", 12},                  // at most
      {"build", 1},                   // other builds have other functions at the same offsets
      {"seed", 1},      {"late", 0},  // every tenth sample is from up to so many seconds earlier
      {"max-bytes", 0}};
  bool append = false;
  bool every_kind = false;  // labels, JIT code, cut stacks and a level
  bool unfinished = false;

  uint64_t operator[](const char* name) const { return numbers.at(name); }
};

constexpr uint64_t kPeriodNs = 1'000'000;
constexpr uint64_t kFunctionBytes = 0x100;

class Service {
 public:
  explicit Service(const Script& script) : script_(script), random_(script["seed"]) {
    const uint64_t functions = script["stacks"] / 4 + 8;
    program_ = {.path = "/srv/simulated/server",
                .identity = {fmt::format("build {:14}", script["build"])}};
    for (uint64_t number = 0; number < functions; ++number) {
      program_.symbols.push_back(
          {.offset = FileOffset(number * kFunctionBytes),
           .size = kFunctionBytes,
           .name = fmt::format("v{}_function_{}", script["build"], number),
           .lines = {{0, static_cast<uint32_t>(10 * number + 1), "server.c"}}});
    }
    if (!script.odd_name.empty()) program_.symbols[0].name = script.odd_name;
    // Every host of a build runs the same stacks.
    std::mt19937_64 shapes(script["build"]);
    while (paths_.size() < script["stacks"]) {
      std::vector<uint64_t> path =
          paths_.empty() ? std::vector<uint64_t>{1} : paths_[shapes() % paths_.size()];
      path.resize(1 + shapes() % path.size());
      for (uint64_t more = 1 + shapes() % script["depth"];
           more > 0 && path.size() < script["depth"]; --more) {
        path.push_back(shapes() % functions * kFunctionBytes + 16 + shapes() % 8 * 16);
      }
      paths_.push_back(std::move(path));
    }
  }

  Profile flush(uint64_t begin_s) {
    const ImageId program = builder_.image(program_);
    for (uint64_t sample = 0; sample < script_["samples"]; ++sample) {
      uint64_t tenths = begin_s * 10 + random_() % (script_["step"] * 10);
      if (sample % 10 == 0) tenths -= random_() % (script_["late"] * 10 + 1);
      Context context{.application = program, .pid = 100, .tid = 100, .thread_name = "server"};
      StackId stack =
          some_stack(program, script_.every_kind && sample % 17 == 0 ? kTruncatedRoot : kStackRoot);
      if (script_.every_kind) {
        context.labels = {{"queue", sample % 2 == 0 ? "fast" : "slow"},
                          {"size", -int64_t(sample % 3)}};
        if (sample % 5 == 0) stack = builder_.stack(stack, jit_frame());
      }
      builder_.add(Count{0, stack, builder_.context(context), tenths * (kSecondNs / 10),
                         kSecondNs / 10, 1, kPeriodNs});
      if (!script_.every_kind || sample >= 4) continue;
      builder_.add(Count{1, stack, builder_.context(context), begin_s * kSecondNs, kMillisecondNs,
                         1, 1 + random_() % 100'000});
    }
    builder_.combine();
    return std::move(builder_).finish();
  }

 private:
  // By Zipf's law.
  StackId some_stack(ImageId program, StackId stack) {
    const double rank = std::pow(paths_.size() + 1, std::generate_canonical<double, 53>(random_));
    const std::vector<uint64_t>& path =
        paths_[std::min(static_cast<size_t>(rank), paths_.size()) - 1];
    for (size_t level = 0; level < path.size(); ++level) {
      stack = builder_.stack(
          stack, builder_.frame({program, FileOffset(path[level]), level + 1 < path.size()}));
    }
    return stack;
  }

  // Each host has the same pid, and its methods at other offsets.
  FrameId jit_frame() {
    const uint64_t slot = random_() % 4;
    const SavedSymbol method{.offset = FileOffset(slot * kFunctionBytes),
                             .size = kFunctionBytes,
                             .name = fmt::format("method_{}", (slot + host_number()) % 4)};
    return builder_.frame(
        {builder_.image({.kind = ImageKind::jit, .path = "100.jo", .symbols = {method}}),
         method.offset + random_() % 3});
  }
  uint64_t host_number() const { return static_cast<uint8_t>(script_.host.back()); }

  const Script& script_;
  std::mt19937_64 random_;
  Image program_;
  std::vector<std::vector<uint64_t>> paths_;
  ProfileBuilder builder_;
};

void record(const Script& script) {
  RecordingInfo recording{
      .machine = {.cpu_name = "simulated", .cpu_count = 2, .host_name = script.host},
      .metrics = {{.name = "CPU_CLOCK",
                   .count = kPeriodNs,
                   .unit = Unit::nanoseconds,
                   .quantity = kCpuTime}},
      .run = {.recorder = "oprofiled",
              .target = "the whole system",
              .start_ns = script["start"] * kSecondNs,
              .unwind = UnwindMethod::dwarf}};
  if (script.every_kind) {
    recording.metrics.push_back({.name = "HELD",
                                 .description = "bytes held",
                                 .count = 1,
                                 .unit = Unit::bytes,
                                 .combining = Combining::level,
                                 .exact = true});
    recording.declared = {{"queue", "kind of queue"}, {"size", "size of request", "pages"}};
  }
  const SessionDirectory directory(script.directory, SessionDirectory::Policy::personal);
  using Mode = WriterSettings::Mode;
  SessionWriter writer(
      directory, recording,
      {.mode = script.append ? Mode::append : Mode::replace, .max_bytes = script["max-bytes"]});
  Service service(script);
  for (uint64_t flush = 0; flush < script["flushes"]; ++flush) {
    const Profile batch = service.flush(script["start"] + flush * script["step"]);
    writer.flush(batch, {.received = total_samples(batch), .attributed = total_samples(batch)});
  }
  if (script.unfinished) return;
  writer.run().end_ns = (script["start"] + script["flushes"] * script["step"]) * kSecondNs;
  writer.finish();
}

int simulate(const Arguments& arguments) {
  Script script;
  Options options({"fleet_simulate", "", "Records a made-up service."});
  options.value({"session-dir"}, "DIR", "", script.directory);
  options.value({"host"}, "NAME", "", script.host);
  options.value({"odd-name"}, "NAME", "of the outermost function", script.odd_name);
  options.flag({"append"}, "", script.append);
  options.flag({"every-kind"}, "", script.every_kind);
  options.flag({"unfinished"}, "", script.unfinished);
  for (auto& [name, number] : script.numbers) {
    options.value({name}, "N", "", [&number = number](const std::string& text) {
      number = parse_number(text).value();
    });
  }
  if (options.parse(arguments)) record(script);
  return 0;
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
  return op::run_main("fleet_simulate", argc, argv, op::simulate);
}
