#include "tests/e2e/formats/known_profile.h"

#include <stdexcept>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/session/profile_builder.h"
#include "libop/session/writing/session_writer.h"

namespace op::test {
namespace {

constexpr uint64_t kKnownStartNs = 1'700'000'000 * kSecondNs;
constexpr uint64_t kKnownBucketNs = 100 * kMillisecondNs;

std::string build_id_of(const std::string& program) {
  const std::string notes = run_ok({"readelf", "-n", program}, {.environment = {"LC_ALL=C"}});
  std::string bytes;
  for (size_t at = notes.find("Build ID: ") + 10; notes.at(at) != '\n'; at += 2) {
    bytes += static_cast<char>(parse_number(notes.substr(at, 2), 16).value());
  }
  return bytes;
}

// Adds stacks by the names of their functions.
class KnownStacks {
 public:
  KnownStacks(const std::string& program, bool with_stacks) : with_stacks_(with_stacks) {
    application_ = builder_.image({.path = program, .identity = {build_id_of(program)}});
    // In a position-independent program, code has the same address as offset.
    for (const std::string& line : split(run_ok({"nm", "-P", "--defined-only", program}), '\n')) {
      const Words fields = split(line, ' ');
      frames_[fields[0]] = {application_, FileOffset(parse_number(fields[2], 16).value())};
    }
    Words jit_names = {"walk", "gone"};
    for (const HostileName& name : hostile_names()) jit_names.push_back(name.raw);
    add_image({.kind = ImageKind::jit, .path = "200.jo"}, jit_names);
    frames_["gone"].offset = frames_["gone"].offset + 8;
    add_image({.kind = ImageKind::kernel, .path = "/proc/kallsyms"}, {"sys_read"});
  }

  ContextId thread(int32_t pid, int32_t tid, int32_t cpu, const std::string& name) {
    return builder_.context({application_, pid, tid, cpu, name});
  }

  // Spreads the samples evenly over one half of the second.
  void add(ContextId context, int half, const Words& names, uint64_t samples, MetricId event = 0,
           uint64_t period = kMillisecondNs) {
    StackId stack = kStackRoot;
    for (const std::string& name : with_stacks_ ? names : Words{names.back()}) {
      if (name == "[truncated]") {
        stack = kTruncatedRoot;
        continue;
      }
      Frame frame = frames_.at(name);
      frame.is_return_address = name != names.back();
      if (frame.is_return_address) frame.offset = frame.offset + 1;
      stack = builder_.stack(stack, builder_.frame(frame));
    }
    for (uint64_t bucket = 0; bucket < 5; ++bucket) {
      builder_.add(Count{event, stack, context,
                         kKnownStartNs + (half * 5 + bucket) * kKnownBucketNs, kKnownBucketNs,
                         samples / 5, samples / 5 * period});
    }
  }

  void save(const Path& session_dir) && {
    const SessionDirectory directory(session_dir, SessionDirectory::Policy::personal);
    RecordingInfo recording;
    recording.machine.cpu_name = "a test processor";
    recording.metrics = {{.name = "CPU_CLOCK",
                          .count = kMillisecondNs,
                          .unit = Unit::nanoseconds,
                          .quantity = kCpuTime},
                         {.name = "PAGE_FAULTS", .count = 30, .frequency_hz = 100}};
    recording.run = {.recorder = "operf",
                     .target = "split </script>\"&\n",
                     .start_ns = kKnownStartNs,
                     .unwind = with_stacks_ ? UnwindMethod::dwarf : UnwindMethod::none};
    SessionWriter writer(directory, recording, {.compact = false});
    const uint64_t samples = total_samples(builder_.profile());
    writer.flush(builder_.profile(), {.received = samples + 10,
                                      .attributed = samples,
                                      .lost = {{loss::kRingOverflow, 10}},
                                      .cut_stacks = {{cut::kCopyTooShort, 50}}});
    writer.run().end_ns = kKnownStartNs + kSecondNs;
    writer.finish();
  }

 private:
  void add_image(Image image, const Words& names) {
    for (const std::string& name : names) {
      SavedSymbol symbol{FileOffset(16 * (image.symbols.size() + 1)), 16, name};
      if (image.kind == ImageKind::jit) {
        symbol.lines = {{0, 7, "/no/such/" + name}, {8, 3, "/no/such/header.h"}};
      }
      image.symbols.push_back(symbol);
    }
    const ImageId id = builder_.image(image);
    for (const SavedSymbol& symbol : image.symbols) frames_[symbol.name] = {id, symbol.offset};
  }

  bool with_stacks_;
  ProfileBuilder builder_;
  ImageId application_ = 0;
  std::map<std::string, Frame> frames_;
};

void add_known_faults(KnownStacks& stacks, ContextId context) {
  stacks.add(context, 0, {"main", "heavy"}, 10, 1, 90);
  stacks.add(context, 0, {"main", "light"}, 30, 1, 10);
}

}  // namespace

const std::vector<HostileName>& hostile_names() {
  static const std::vector<HostileName> names = {
      {"</script><img/src=x/onerror=alert(1)>", "</script><img/src=x/onerror=alert(1)>"},
      {"=cmd()", "=cmd()"},
      {"a;b,\"c\"", "a;b,\"c\""},
      {"two\nfn=lines", "two\\x0afn=lines"},
      {"bad\xff\xc3", "bad\\xff\\xc3"},
      {"(1)&amp;]]>\\N\\", "(1)&amp;]]>\\N\\"},
  };
  return names;
}

KnownProfile::KnownProfile(bool with_stacks) {
  const std::string program =
      compile("split.c", path("split"), {"-g", "-fPIE", "-pie", "-Wl,--build-id"});

  KnownStacks before(program, with_stacks);
  const ContextId only = before.thread(50, 50, 0, "split");
  before.add(only, 0, {"main", "heavy"}, 100);
  before.add(only, 1, {"main", "light"}, 300);
  before.add(only, 1, {"main", "gone"}, 100);
  add_known_faults(before, only);
  std::move(before).save(directory_.path());

  KnownStacks now(program, with_stacks);
  const ContextId first = now.thread(100, 100, 0, "split");
  const ContextId second = now.thread(100, 101, 1, "worker");
  const ContextId other = now.thread(200, 200, 1, "<b>\xff</b>");
  now.add(first, 0, {"main", "heavy"}, 400);
  now.add(first, 0, {"main", "walk", "walk", "walk", "heavy"}, 100);
  now.add(second, 1, {"main", "light"}, 200);
  now.add(second, 1, {"main", "light", "sys_read"}, 100);
  now.add(second, 1, {"[truncated]", "light"}, 50);
  for (const HostileName& name : hostile_names()) now.add(other, 1, {"main", name.raw}, 25);
  add_known_faults(now, first);
  std::move(now).save(directory_.path());
}

const KnownProfile& KnownProfile::shared() {
  static const KnownProfile known;
  return known;
}

Result KnownProfile::report(const Words& arguments) const {
  Words command = {tool("opreport"), "--session-dir", directory_.path()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run(command);
}

std::string KnownProfile::write(std::string_view name, Words arguments) const {
  arguments.insert(arguments.begin(), {"-o", path(name)});
  if (const Result result = report(arguments); result.status != 0) {
    throw std::runtime_error("opreport failed: " + result.err);
  }
  return path(name);
}

SamplesByName known_self_samples() {
  SamplesByName samples = {{"heavy", 500}, {"light", 250}, {"sys_read", 100}};
  for (const HostileName& name : hostile_names()) samples[name.shown] = 25;
  return samples;
}

SamplesByName parse_symbol_listing(const std::string& text) {
  SamplesByName samples;
  for (const std::string& line : split(text, '\n')) {
    const Words fields = split(line, ' ');
    if (const auto count = parse_number(fields.at(0))) samples[fields.back()] += *count;
  }
  return samples;
}

}  // namespace op::test
