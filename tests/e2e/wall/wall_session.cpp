#include "tests/e2e/wall/wall_session.h"

#include <gmock/gmock.h>

#include "libop/base/text.h"
#include "libop/session/image_traits.h"
#include "libop/session/metrics/waiting.h"

namespace op::test {
namespace {

std::string label_in(const Context& context, std::string_view tag) {
  const Dimension dimension{.tag = std::string(tag)};
  return dimension.show(dimension.value_in(context));
}

}  // namespace

// In a position-independent program from GNU ld, code has the same offset as address.
WallSession::WallSession(const Path& session_dir, const std::string& program)
    : session_(read_session(session_dir / "samples/current")), program_(program) {
  EXPECT_TRUE(ledger().balances()) << format_ledger(ledger());
  for (const std::string& line : split(run_ok({"nm", "-S", program}), '\n')) {
    const std::vector<std::string> words = split(line, ' ');
    if (words.size() != 4) continue;
    functions_[words[3]] = {std::stoull(words[0], nullptr, 16), std::stoull(words[1], nullptr, 16)};
  }
}

bool WallSession::matches(const Count& count, const Filter& filter) const {
  const Profile& profile = session_.profile;
  const Context& context = profile.contexts[count.context];
  if (profile.images[context.application].path != program_ ||
      (filter.tid != 0 && context.tid != filter.tid) ||
      (!filter.thread.empty() && context.thread_name != filter.thread) ||
      (!filter.state.empty() && label_in(context, dimension::kState) != filter.state) ||
      (!filter.wait.empty() && label_in(context, dimension::kWait) != filter.wait)) {
    return false;
  }
  bool is_under = filter.under.empty();
  bool has_kernel_frames = false;
  const auto [start, size] =
      is_under ? std::pair<uint64_t, uint64_t>() : functions_.at(filter.under);
  StackId stack = count.stack;
  for (; !is_root(stack); stack = profile.stacks[stack].parent) {
    const Frame& frame = profile.frames[profile.stacks[stack].frame];
    const Image& image = profile.images[frame.image];
    is_under |= image.path == program_ && frame.lookup_offset().value - start < size;
    has_kernel_frames |= traits_of(image).is_kernel;
  }
  return is_under && (!filter.is_whole || stack == kStackRoot) &&
         (!filter.has_kernel_frames || has_kernel_frames);
}

double WallSession::ns(const Filter& filter) const {
  double sum = 0;
  for (const Count& count : session_.profile.counts) {
    if (matches(count, filter)) sum += static_cast<double>(count.weight);
  }
  return sum;
}

std::string WallSession::label(const std::string& thread, std::string_view tag) const {
  std::map<std::string, uint64_t> ns_by_value{{"no such thread", 0}};
  for (const Count& count : session_.profile.counts) {
    if (!matches(count, {.thread = thread, .state = thread_state::kBlocked})) continue;
    ns_by_value[label_in(session_.profile.contexts[count.context], tag)] += count.weight;
  }
  return std::ranges::max_element(ns_by_value, {}, [](const auto& each) { return each.second; })
      ->first;
}

int32_t WallSession::tid_of(const std::string& thread) const {
  for (const Context& context : session_.profile.contexts) {
    if (context.thread_name == thread) return context.tid;
  }
  return 0;
}

}  // namespace op::test
