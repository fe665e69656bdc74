#include "libop/events/cpu/cpu_table.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "libop/base/error.h"
#include "libop/base/text.h"

namespace op {

extern const std::string_view kCpuTableText;

namespace {

using TableWords = std::vector<std::string>;

uint64_t table_number(const std::string& word) {
  const auto number = parse_decimal_or_hex(word);
  if (!number || *number == 0) fail("\"{}\" is not a positive number", word);
  return *number;
}

std::vector<int> table_range(const TableWords& words, size_t index) {
  if (index >= words.size() || words[index] == "*") return {};
  auto members = parse_range_list(words[index]);
  if (!members) fail("\"{}\" is not a list of numbers", words[index]);
  return *members;
}

// A word, or "-" for none.
std::string table_name(const std::string& word) {
  return word == "-" ? "" : word;
}

CpuTable::Model table_model(const TableWords& words) {
  const size_t at = words[1].find('@');
  return {.pmu = table_name(words[1].substr(0, at)),
          .kernel_pmu = at == std::string::npos ? "" : words[1].substr(at + 1),
          .vendor = words[2],
          .families = table_range(words, 3),
          .models = table_range(words, 4),
          .steppings = table_range(words, 5)};
}

// What a table says itself comes first, and so wins.
void inherit(CpuTable& table, const CpuTable& group) {
  const auto append = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  if (table.manual.empty()) table.manual = group.manual;
  if (table.cycles.empty()) table.cycles = group.cycles;
  if (table.counters == 0) table.counters = group.counters;
  table.masks_are_bit_positions |= group.masks_are_bit_positions;
  append(table.events, group.events);
  append(table.fallbacks, group.fallbacks);
  append(table.default_masks, group.default_masks);
  append(table.nibble_events, group.nibble_events);
  append(table.corrections, group.corrections);
  append(table.counts, group.counts);
}

class TableParser {
 public:
  std::vector<CpuTable> parse(std::string_view text) && {
    for (const std::string& raw : split(text, '\n')) {
      const std::string_view line = trim(raw);
      if (line.empty() || line.front() == '#') continue;
      try {
        parse_line(line);
      } catch (const Error& error) {
        fail("bad event table line \"{}\": {}", printable(line), printable(error.what()));
      }
    }
    for (const CpuTable& table : tables_) {
      if (table.name.empty() || table.cycles.empty() || table.counters == 0 ||
          table.models.empty()) {
        fail("event table {} needs name, cycles, counters and model lines", printable(table.type));
      }
    }
    return std::move(tables_);
  }

 private:
  void parse_line(std::string_view line) {
    const TableWords words = split(line, ' ');
    const std::string& key = words[0];
    const size_t values = words.size() - 1;
    if (key == "cpu" && values == 1) {
      current_ = &tables_.emplace_back(CpuTable{.type = words[1]});
    } else if (key == "group" && values == 1) {
      current_ = &groups_[words[1]];
    } else if (current_ == nullptr) {
      fail("it is outside any cpu or group");
    } else if (key == "like" && values == 1) {
      const auto group = groups_.find(words[1]);
      if (group == groups_.end() || &group->second == current_) fail("no such group is above");
      inherit(*current_, group->second);
    } else if (key == "name" || key == "manual") {
      (key == "name" ? current_->name : current_->manual) = trim(line.substr(key.size()));
    } else {
      parse_fact(words, *current_);
    }
  }

  static void parse_fact(const TableWords& words, CpuTable& table) {
    const std::string& key = words[0];
    const size_t values = words.size() - 1;
    if (key == "model" && values >= 2 && values <= 5) {
      table.models.push_back(table_model(words));
    } else if (key == "cycles" && values == 1) {
      table.cycles = words[1];
    } else if (key == "counters" && values == 1 && table_number(words[1]) < 32) {
      table.counters = static_cast<unsigned>(table_number(words[1]));
    } else if (key == "masks" && values == 1 && words[1] == "bit-positions") {
      table.masks_are_bit_positions = true;
    } else if ((key == "event" || key == "fallback") && values >= 2) {
      auto& aliases = key == "event" ? table.events : table.fallbacks;
      aliases.push_back({words[1], words[2], absl::StrJoin(words.begin() + 3, words.end(), " ")});
    } else if (key == "mask" && values >= 2) {
      table.default_masks.push_back({words[1], {words.begin() + 2, words.end()}});
    } else if (key == "nibbles" && values >= 1) {
      table.nibble_events.insert(table.nibble_events.end(), words.begin() + 1, words.end());
    } else if (key == "code" && (values == 3 || values == 4)) {
      table.corrections.push_back({words[1], table_name(words[2]), table_number(words[3]),
                                   values == 4 ? table_number(words[4]) : 0});
    } else if (key == "count" && values == 3) {
      table.counts.push_back({words[1], table_number(words[2]), table_number(words[3])});
    } else {
      fail("unknown keyword, or wrong values");
    }
  }

  std::vector<CpuTable> tables_;
  std::map<std::string, CpuTable> groups_;
  CpuTable* current_ = nullptr;
};

int specificity(const CpuTable::Model& model) {
  return (model.vendor != "*") + (model.vendor.find('*') == std::string::npos) +
         !model.families.empty() + !model.models.empty() + !model.steppings.empty() +
         !model.kernel_pmu.empty();
}

}  // namespace

bool CpuTable::Model::matches(const CpuSignature& cpu, std::string_view core_pmu) const {
  if (!kernel_pmu.empty() && kernel_pmu != core_pmu) return false;
  const auto allows = [](const std::vector<int>& list, uint32_t value) {
    return list.empty() || std::count(list.begin(), list.end(), static_cast<int>(value)) > 0;
  };
  return fnmatch(vendor.c_str(), cpu.vendor.c_str(), 0) == 0 && allows(families, cpu.family) &&
         allows(models, cpu.model) && allows(steppings, cpu.stepping);
}

CpuTables::CpuTables(std::string_view text) : tables_(TableParser().parse(text)) {}

const CpuTables& CpuTables::built_in() {
  static const CpuTables tables(kCpuTableText);
  return tables;
}

CpuModel CpuTables::recognise(const CpuSignature& cpu, std::string_view core_pmu) const {
  CpuModel best;
  int best_specificity = -1;
  for (const CpuTable& table : tables_) {
    for (const CpuTable::Model& model : table.models) {
      if (specificity(model) <= best_specificity || !model.matches(cpu, core_pmu)) continue;
      best = {&table, model.pmu};
      best_specificity = specificity(model);
    }
  }
  return best;
}

CpuModel CpuTables::by_type(std::string_view type) const {
  for (const CpuTable& table : tables_) {
    if (absl::EqualsIgnoreCase(table.type, std::string(type))) return {&table, table.models[0].pmu};
  }
  return {};
}

}  // namespace op
