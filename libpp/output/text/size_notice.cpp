#include "libpp/output/text/size_notice.h"

#include <fmt/format.h>

#include "libpp/select/classes.h"

namespace op {

void announce_if_huge(const Report& report, uint64_t bytes, std::string_view remedy) {
  constexpr uint64_t kMegabyte = 1'000'000;
  constexpr uint64_t kMostQuietBytes = 100 * kMegabyte;
  constexpr size_t kMostReadableClasses = 16;
  if (bytes <= kMostQuietBytes) return;

  std::string advice(remedy);
  const Selection& selection = report.profile.selection();
  if (const Dimension& columns = column_dimension(selection);
      selection.classes.size() > kMostReadableClasses && columns.merges) {
    advice = fmt::format(
        "It has columns for {0} values of {1}: --merge={1} adds them up, {1}:LIST chooses some, "
        "and --format=csv leaves out the zeros.",
        selection.classes.size(), columns.tag);
  }
  report.notify(
      fmt::format("warning: this report will be about {} MB. {}", bytes / kMegabyte, advice));
}

}  // namespace op
