#include "libpp/output/waiting/state_tones.h"

#include <algorithm>
#include <numeric>

namespace op {

size_t tone_of(const Activity& activity) {
  using namespace wait_reason;
  if (activity.is_running()) return 0;
  if (!activity.is_blocked()) return 1;
  if (activity.is_contention() || activity.wait == kGil) return 2;
  const std::string_view wait = activity.wait;
  return wait == kDisk || wait == kNetwork || wait == kPipe || wait == kPageFault ? 3 : 4;
}

ToneMix::ToneMix(const Selection& selection, const Amounts& amounts,
                 const std::vector<bool>& classes) {
  for (const auto& [id, amount] : amounts) {
    if (classes[id]) weights_[tone_of(activity_of(selection.classes[id].context))] += amount.weight;
  }
}

const StateTone& ToneMix::strongest() const {
  return kStateTones[std::ranges::max_element(weights_) - weights_.begin()];
}

std::string ToneMix::in_words() const {
  const uint64_t whole = std::accumulate(weights_.begin(), weights_.end(), uint64_t{0});
  std::string words;
  for (size_t tone = 0; tone < weights_.size(); ++tone) {
    const double share = percent(weights_[tone], whole);
    if (share >= 99.5) return "";
    if (share < 0.5) continue;
    words +=
        fmt::format("{}{} {:.0f}%", words.empty() ? "\n" : ", ", kStateTones[tone].meaning, share);
  }
  return words;
}

}  // namespace op
