#include "tests/e2e/formats/invented_session.h"

#include <absl/strings/escaping.h>

#include "libop/base/clock.h"

namespace op::test {
namespace {

constexpr uint64_t kInventedStartNs = 1'700'000'000 * kSecondNs;

}  // namespace

void InventedSession::add(const Words& stack, uint64_t samples, uint64_t weight,
                          std::vector<Label> labels) {
  Image image{.kind = ImageKind::jit, .path = "/bin/demo"};
  StackId id = kStackRoot;
  for (const std::string& name : stack) {
    const uint64_t start = offsets_.try_emplace(name, 16 * (offsets_.size() + 1)).first->second;
    image.symbols = {{FileOffset(start), 16, name, RuntimeAddress(start), std::string(16, '\0')}};
    id = builder_.stack(id, builder_.frame({builder_.image(image), FileOffset(start + 8)}));
  }
  const ContextId context = builder_.context(
      {.application = builder_.image(image), .pid = 7, .tid = 7, .labels = std::move(labels)});
  builder_.add(Count{0, id, context, kInventedStartNs, kSecondNs, samples, weight});
}

void InventedSession::record(const Metric& metric, const Dimensions& declared) {
  const Profile profile = std::move(builder_).finish();
  builder_ = {};
  const SessionDirectory directory(directory_.path(), SessionDirectory::Policy::personal);
  SessionWriter writer(directory,
                       {.machine = {.cpu_type = "x86-64/generic", .architecture = "x86_64"},
                        .metrics = {metric},
                        .run = {.recorder = "operf", .start_ns = kInventedStartNs},
                        .declared = declared},
                       {.mode = WriterSettings::Mode::append, .compact = false});
  const uint64_t samples = total_samples(profile);
  writer.flush(profile, {.received = samples, .attributed = samples});
  writer.finish();
}

Result InventedSession::report(const Words& arguments, const std::string& program) const {
  Words command = {tool(program), "--session-dir", directory_.path()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run(command);
}

nlohmann::json page_data(const std::string& page) {
  const size_t start = page.find('>', page.find("id=\"profile\"")) + 1;
  std::string compressed;
  absl::Base64Unescape(page.substr(start, page.find('<', start) - start), &compressed);
  return nlohmann::json::parse(run_ok({"gzip", "-d"}, {.input = compressed}));
}

}  // namespace op::test
