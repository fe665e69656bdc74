#include "libpp/live/live_text.h"

#include <algorithm>
#include <cwchar>

#include "libop/base/text.h"
#include "libpp/report/measure.h"
#include "libpp/select/time/time_range.h"

namespace op {
namespace {

struct Glyph {
  std::string_view bytes;
  size_t columns;
};

bool reorders_text(wchar_t letter) {
  return letter == 0x61c || letter == 0x200e || letter == 0x200f ||
         (letter >= 0x2028 && letter <= 0x202e) || (letter >= 0x2066 && letter <= 0x2069);
}

Glyph take_glyph(std::string_view& text) {
  size_t length = 1;
  while (length < text.size() && (text[length] & 0xc0) == 0x80) ++length;
  const std::string_view bytes = text.substr(0, length);
  text.remove_prefix(length);
  if (length == 1 && bytes[0] >= ' ' && bytes[0] <= '~') return {bytes, 1};
  wchar_t letter = 0;
  std::mbstate_t state{};
  const bool is_known = std::mbrtowc(&letter, bytes.data(), length, &state) == length;
  const int columns = is_known && !reorders_text(letter) ? wcwidth(letter) : -1;
  return columns < 0 ? Glyph{"?", 1} : Glyph{bytes, static_cast<size_t>(columns)};
}

std::string scaled(double value, double step, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= step;
  const int decimals = unit == units.begin() || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", value, decimals, *unit);
}

// Otherwise it is a size or a time, and each amount has a unit of its own.
bool is_a_count(const Metric& metric) {
  return !Measure(metric).is_weight() || metric.unit == Unit::events;
}

std::string amount_text(const Metric& metric, Amount amount) {
  if (is_a_count(metric)) return Measure(metric).text(amount);
  const auto weight = static_cast<double>(amount.weight);
  return metric.unit == Unit::bytes ? scaled(weight, 1000, {"B", "kB", "MB", "GB", "TB"})
                                    : scaled(weight, 1000, {"ns", "us", "ms", "s"});
}

std::string duration_text(uint64_t ns) {
  const uint64_t seconds = ns / kSecondNs;
  if (seconds < 100) return fmt::format("{:.1f} s", static_cast<double>(ns) / kSecondNs);
  if (seconds < 6000) return fmt::format("{} min", seconds / 60);
  return fmt::format("{:.1f} h", static_cast<double>(seconds) / 3600);
}

std::string losses_text(const LiveProfile& profile) {
  if (!profile.damaged_file().empty()) return "damaged: " + printable(profile.damaged_file());
  if (profile.info().runs.empty()) return "";
  const Ledger& ledger = profile.info().runs.back().ledger;
  const Ledger wanted = ledger.without_intended_losses();
  const double share = percent(wanted.total_lost(), wanted.received);
  if (share >= 1) return fmt::format("{:.0f}% lost", share);
  return counter(ledger.incidents, incident::kThrottled) * 1000 > ledger.received ? "throttled"
                                                                                  : "";
}

}  // namespace

std::string fit_to_columns(std::string_view text, size_t columns, bool keep_end) {
  std::vector<Glyph> glyphs;
  size_t used = 0;
  while (!text.empty() && (keep_end || used <= columns)) {
    glyphs.push_back(take_glyph(text));
    used += glyphs.back().columns;
  }
  std::span<const Glyph> kept = glyphs;
  const bool is_cut = used > columns && columns > 0;
  while (used + (is_cut ? 1 : 0) > columns) {
    used -= (keep_end ? kept.front() : kept.back()).columns;
    kept = keep_end ? kept.subspan(1) : kept.first(kept.size() - 1);
  }
  std::string fitted = is_cut && keep_end ? "~" : "";
  for (const Glyph& glyph : kept) fitted += glyph.bytes;
  if (is_cut && !keep_end) fitted += '~';
  return fitted.append(columns - used - (is_cut ? 1 : 0), ' ');
}

std::string describe_period(const LiveProfile& profile, MetricId metric, Amount whole,
                            uint64_t now_ns) {
  constexpr uint64_t kLongSilenceNs = 12 * kSecondNs;  // longer than any recorder's own pace
  const Interval period = profile.period();
  const Metric& measured = profile.info().metrics[metric];
  std::string text;
  const auto flag = [&](std::string_view word) {
    if (!word.empty()) text += fmt::format("[{}] ", word);
  };
  if (profile.is_frozen()) {
    flag("frozen");
  } else if (profile.has_ended()) {
    flag("ended");
  } else if (period.end_ns != 0 && now_ns > period.end_ns + kLongSilenceNs) {
    flag(duration_text(now_ns - period.end_ns) + " ago");
  }
  flag(losses_text(profile));

  const uint64_t length_ns = period.end_ns - period.begin_ns;
  const bool is_level = measured.combining == Combining::level;
  const std::string span =
      is_level ? "latest"
               : (profile.shows_everything() ? "all " : "last ") + duration_text(length_ns);
  text += fmt::format("{}, {}: {}", printable(measured.name), span, amount_text(measured, whole));
  if (is_a_count(measured)) text += fmt::format(" {}", Measure(measured).text_unit());
  // The pauses between several runs would count as idle time.
  const bool is_one_stretch = period.begin_ns >= profile.info().runs.back().start_ns;
  if (measured.quantity == kCpuTime && length_ns != 0 && is_one_stretch) {
    text += fmt::format(", {:.2f} CPUs", percent(whole.weight, length_ns) / 100);
  }
  return text;
}

std::string describe_target(const LiveProfile& profile) {
  return profile.info().runs.empty() ? "" : printable(profile.info().runs.back().target);
}

LiveColumns::LiveColumns(const LiveTable& table, std::span<const LiveTable::Row> shown,
                         const Metric& metric, size_t width)
    : table_(table), metric_(metric), width_(width) {
  constexpr size_t kNumberColumns = 7;
  constexpr size_t kRoomyWidth = 60;
  detail_width_ = table.detail_title.size();
  for (const LiveTable::Row& row : shown) {
    detail_width_ = std::max(detail_width_, row.detail.size());
  }
  if (table.detail_title != "binary") {
    detail_width_ = std::min(detail_width_, kNumberColumns);
  } else if (width != kUnlimited) {
    // A fixed width, so that names do not jump about as binaries come and go.
    detail_width_ = width < kRoomyWidth ? 0 : std::min<size_t>(width / 5, 24);
  }
}

std::string LiveColumns::join(std::string_view self, std::string_view total,
                              std::string_view amount, std::string_view detail,
                              std::string_view name, bool keep_end) const {
  constexpr size_t kWidthForAmounts = 70;
  std::string text = fmt::format("{:>6} ", self);
  if (table_.has_totals) text += fmt::format("{:>6} ", total);
  if (width_ >= kWidthForAmounts) text += fmt::format("{:>8}  ", amount);
  if (width_ == kUnlimited) {
    if (detail_width_ != 0) text += fmt::format("{:<{}}  ", detail, detail_width_);
    return text.append(name);
  }
  size_t used = text.size();
  if (detail_width_ != 0) {
    text += fit_to_columns(detail, detail_width_) + ' ';
    used += detail_width_ + 1;
  }
  if (used >= width_) return fit_to_columns(text, width_);
  return text + fit_to_columns(name, width_ - used, keep_end);
}

std::string LiveColumns::titles() const {
  const std::string_view amount = is_a_count(metric_)           ? Measure(metric_).text_unit()
                                  : metric_.unit == Unit::bytes ? "size"
                                                                : "time";
  return join(table_.self_title, "total", amount, table_.detail_title, table_.name_title, false);
}

std::string LiveColumns::line(const LiveTable::Row& row, size_t shift) const {
  const auto share = [&](Amount amount) {
    return amount.samples == 0 ? "" : fmt::format("{:.1f}%", percent(amount, table_.whole));
  };
  std::string_view name = row.name;
  for (size_t gone = 0; gone < shift && !name.empty();) gone += take_glyph(name).columns;
  // The end of a function's name or of a path is what tells it from the others.
  const bool is_path =
      table_.name_title == "binary" || (table_.name_title == "source" && row.detail.empty());
  const bool keep_end = shift == 0 && (is_path || table_.name_title == "function");
  const bool is_blank = row.total.samples == 0;
  return join(is_blank || row.self.samples != 0 ? share(row.self) : "-", share(row.total),
              is_blank ? "" : amount_text(metric_, row.self), row.detail, name, keep_end);
}

std::string batch_frame(const LiveProfile& profile, LiveQuery query, size_t rows, uint64_t now_ns) {
  std::string text =
      fmt::format("optop {}  {}\n", format_local_time(now_ns), describe_target(profile));
  LiveTables tables(profile);
  bool has_samples = false;
  for (query.metric = 0; query.metric < profile.info().metrics.size(); ++query.metric) {
    LiveTable table = tables.build(query);
    if (table.rows.empty()) continue;
    has_samples = true;
    const auto shown = std::span(table.rows).first(std::min(rows, table.rows.size()));
    tables.name_rows(query, shown);
    const LiveColumns columns(table, shown, profile.info().metrics[query.metric],
                              LiveColumns::kUnlimited);
    text += describe_period(profile, query.metric, table.whole, now_ns) + '\n';
    text += columns.titles() + '\n';
    for (const LiveTable::Row& row : shown) text += columns.line(row) + '\n';
  }
  return text + (has_samples ? "\n" : "No samples.\n\n");
}

}  // namespace op
