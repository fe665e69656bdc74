#include <gmock/gmock.h>

#include <map>

#include "daemon/record/recording.h"
#include "libop/session/metrics/coverage.h"
#include "libop/session/reading/session_reader.h"
#include "tests/support/paths.h"

namespace op::test {
namespace {

constexpr int32_t kMadeUpPid = 5'000'000;  // above any real one

// Each record is the name of a device, to which a made-up process wrote that many kilobytes.
class WriteSource final : public Source {
 public:
  explicit WriteSource(const SourceContext& context) : context_(context) {}

  void declare(RecordingInfo& recording) const override {
    recording.metrics.push_back({.name = fmt::format("WRITTEN_{}", context_.first_metric),
                                 .kernel = false,
                                 .unit = Unit::bytes,
                                 .exact = true});
    recording.declared = {{.tag = "device", .title = "device"}};
  }
  void set_sampling(bool on) override {
    if (!on) return;
    for (const char* device : {"disk", "net", "disk"})
      queue_.add({context_.clock.now_ns(), device});
  }
  std::span<RecordQueue* const> refresh() override { return queues_; }

  void charge(size_t, const TimedRecord& record, Collector& collector) override {
    collector.follow(record.time_ns, MappingRecord{.pid = kMadeUpPid,
                                                   .tid = kMadeUpPid,
                                                   .start = RuntimeAddress(0x1000),
                                                   .size = 0x1000,
                                                   .path = "/writer"});
    const Label labels[] = {{"device", std::string(record.bytes)}};
    const ReadyFrame frames[] = {{.binary = script_, .place = 7},
                                 {.place = 0x1020, .is_return_address = true}};
    collector.add({.metric = context_.first_metric,
                   .time_ns = record.time_ns,
                   .pid = kMadeUpPid,
                   .tid = kMadeUpPid,
                   .value = 1000 * record.bytes.size(),
                   .labels = labels,
                   .frames = frames});
  }

 private:
  const SourceContext context_;
  const std::shared_ptr<Binary> script_ = std::make_shared<Binary>(Image{.path = "/script"});
  SortingQueue queue_;
  RecordQueue* const queues_[1] = {&queue_};
};

std::unique_ptr<Source> make_write_source(const SourceContext& context) {
  return std::make_unique<WriteSource>(context);
}

// Weights by "run METRIC DEVICE: INNERMOST ... OUTERMOST".
std::map<std::string, uint64_t> weights_in(const Session& session) {
  const Profile& profile = session.profile;
  const Dimension& device = session.info.declared.at(0);
  std::map<std::string, uint64_t> weights;
  for (const Count& count : profile.counts) {
    const Context& context = profile.contexts[count.context];
    std::string key = fmt::format("{} {} {}:", context.run, session.info.metrics[count.metric].name,
                                  device.show(device.value_in(context)));
    for (StackId id = count.stack; !is_root(id); id = profile.stacks[id].parent) {
      const Frame& frame = profile.frames[profile.stacks[id].frame];
      key += fmt::format(" {}+{:x}", profile.images[frame.image].path, frame.offset.value);
    }
    weights[key] += count.weight;
  }
  return weights;
}

class MadeUpSource : public testing::Test {
 protected:
  Session record(std::span<const SourceMaker> sources) {
    Recording recording(
        session_,
        {.scope = Scope::command, .sample_from_exec = false, .unwind = UnwindMethod::dwarf},
        {.mode = WriterSettings::Mode::append}, nullptr, sources);
    recording.open();
    recording.recorder().resume();
    EXPECT_TRUE(recording.dump(JitNamer::Moment::end));
    recording.finish();
    return read_session(dir_ / "samples/current");
  }

  TempDir dir_;
  LiveSession session_{dir_.path(), SessionDirectory::Policy::personal};
};

TEST_F(MadeUpSource, ItsMetricLabelsAndFramesReachTheSessionRunAfterRun) {
  const SourceMaker sources[] = {make_write_source};
  record(sources);
  const Session session = record(sources);
  ASSERT_EQ(session.info.metrics.size(), 1);
  EXPECT_EQ(session.info.metrics[0].unit, Unit::bytes);
  Ledger ledger = session.info.ledger();
  ledger.incidents.erase(kPausedMs);  // a slow disk may hold up the start
  EXPECT_EQ(ledger, (Ledger{.received = 6, .attributed = 6}));
  EXPECT_EQ(weights_in(session),
            (std::map<std::string, uint64_t>{{"1 WRITTEN_0 disk: /script+7 /writer+20", 8000},
                                             {"1 WRITTEN_0 net: /script+7 /writer+20", 3000},
                                             {"2 WRITTEN_0 disk: /script+7 /writer+20", 8000},
                                             {"2 WRITTEN_0 net: /script+7 /writer+20", 3000}}));
}

TEST_F(MadeUpSource, EachSourceInUseHasMetricsOfItsOwn) {
  const SourceMaker unused = [](const SourceContext&) { return std::unique_ptr<Source>(); };
  const SourceMaker sources[] = {make_write_source, unused, make_write_source};
  auto weights = weights_in(record(sources));
  EXPECT_EQ(weights["1 WRITTEN_0 net: /script+7 /writer+20"], 3000);
  EXPECT_EQ(weights["1 WRITTEN_1 net: /script+7 /writer+20"], 3000);
}

}  // namespace
}  // namespace op::test
