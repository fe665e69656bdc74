#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "libpp/report/amounts.h"
#include "libpp/report/waiting/activity.h"

// The colours that pictures give to what threads were doing.
namespace op {

struct StateTone {
  std::string_view meaning;
  std::string_view colour;
  std::string_view dark_colour;  // on a dark page
};

inline constexpr std::array<StateTone, 5> kStateTones = {{
    {"running", "#f9ab72", "#e39a62"},
    {"runnable", "#b5d978", "#9dc065"},
    {"blocked: contended lock", "#e59ad6", "#cf88c1"},
    {"blocked: I/O", "#7fb9f0", "#6ea6dc"},
    {"blocked: other", "#c3d0de", "#8395a9"},
}};

size_t tone_of(const Activity& activity);  // an index into kStateTones

// How some amounts divide among the tones. The selection must keep its states apart.
class ToneMix {
 public:
  ToneMix(const Selection& selection, const Amounts& amounts, const std::vector<bool>& classes);

  const StateTone& strongest() const;
  // "\nrunning 60%, runnable 40%" for a tooltip; empty if there is only one.
  std::string in_words() const;

 private:
  std::array<uint64_t, kStateTones.size()> weights_{};
};

}  // namespace op
