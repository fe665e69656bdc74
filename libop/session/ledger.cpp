#include "libop/session/ledger.h"

#include <fmt/core.h>

#include <algorithm>

#include "libop/base/text.h"

namespace op {
namespace {

uint64_t sum_of(const Ledger::Counters& counters) {
  uint64_t total = 0;
  for (const auto& [name, value] : counters) total += value;
  return total;
}

void add_counters(Ledger::Counters& to, const Ledger::Counters& from) {
  for (const auto& [name, value] : from) {
    if (value != 0) to[name] += value;
  }
}

std::string counter_lines(const Ledger::Counters& counters, std::string_view indent) {
  std::string text;
  for (const auto& [name, value] : counters) {
    if (value != 0) text += fmt::format("{}{}: {}\n", indent, printable(name), value);
  }
  return text;
}

}  // namespace

uint64_t Ledger::total_lost() const {
  return sum_of(lost);
}

Ledger Ledger::without_intended_losses() const {
  Ledger rest = *this;
  for (const char* cause : {loss::kFiltered, loss::kExpired}) {
    rest.received -= std::min(rest.received, counter(lost, cause));
    rest.lost.erase(cause);
  }
  return rest;
}

uint64_t Ledger::total_cut_stacks() const {
  return sum_of(cut_stacks);
}

uint64_t Ledger::total_unsampled_ns() const {
  return sum_of(unsampled_ns);
}

Ledger& Ledger::operator+=(const Ledger& other) {
  received += other.received;
  attributed += other.attributed;
  add_counters(lost, other.lost);
  add_counters(cut_stacks, other.cut_stacks);
  add_counters(incidents, other.incidents);
  cpu_ns += other.cpu_ns;
  add_counters(unsampled_ns, other.unsampled_ns);
  return *this;
}

uint64_t counter(const Ledger::Counters& counters, std::string_view name) {
  const auto found = counters.find(name);
  return found == counters.end() ? 0 : found->second;
}

std::string format_ledger(const Ledger& ledger) {
  Ledger::Counters lost = ledger.lost;
  lost.erase(loss::kFiltered);
  std::string text =
      fmt::format("  samples received: {}\n  samples attributed: {}\n  samples lost: {}\n{}",
                  ledger.received, ledger.attributed, sum_of(lost), counter_lines(lost, "    "));
  if (const uint64_t filtered = counter(ledger.lost, loss::kFiltered); filtered != 0) {
    text += fmt::format("  samples {}: {}\n", loss::kFiltered, filtered);
  }
  if (ledger.total_cut_stacks() != 0) {
    text += fmt::format("  stacks cut short: {}\n{}", ledger.total_cut_stacks(),
                        counter_lines(ledger.cut_stacks, "    "));
  }
  text += counter_lines(ledger.incidents, "  ");
  if (ledger.cpu_ns == 0) return text;
  text += fmt::format("  CPU time used (ns): {}\n", ledger.cpu_ns);
  if (ledger.total_unsampled_ns() == 0) return text;
  return text + fmt::format("  CPU time without samples (ns): {}\n{}", ledger.total_unsampled_ns(),
                            counter_lines(ledger.unsampled_ns, "    "));
}

}  // namespace op
