#include "libpp/live/live_lines.h"

#include <absl/hash/hash.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "libop/base/text.h"
#include "libpp/report/annotate/source_origin.h"
#include "libpp/report/own_lines.h"

namespace op {
namespace {

constexpr uint32_t kNeighbourLines = 2;

using LiveRow = LiveTable::Row;

SourceLine line_of_place(LiveNames& names, const LiveNames::Place& place) {
  if (const SourceLine saved = names.saved_line_at(place); saved.known()) return saved;
  const uint32_t binary = names.routine(place.routine).binary;
  ImageSymbolizer& image = names.symbolizer(binary);
  const SourceLine line = image.line_at(place.offset);
  const OwnCode own;
  if (!line.known() || own.has(line) || !OwnCode::may_be_in(image.image())) return line;
  const std::vector<InlineFrame> chain = image.inline_chain_at(place.offset);
  return own.own_part(chain).back().location;
}

struct SampledLines {
  std::string_view file;
  Amount total;
  std::map<uint32_t, LiveRow> rows;
};

void add_file_rows(SampledLines sampled, const std::optional<SourceFile>& source,
                   LiveTable& table) {
  const std::vector<std::string> none;
  const std::vector<std::string>& text = source ? source->lines : none;
  std::vector<uint32_t> numbers;
  for (const auto& [number, row] : sampled.rows) numbers.push_back(number);
  for (const uint32_t number : numbers) {
    const uint64_t last = std::min<uint64_t>(uint64_t{number} + kNeighbourLines, text.size());
    for (uint64_t near = std::max(number, kNeighbourLines + 1) - kNeighbourLines;
         number != 0 && near <= last; ++near) {
      sampled.rows[near];
    }
  }

  std::string heading = printable(sampled.file);
  if (!source) {
    heading += " (not found)";
  } else if (source->state != SourceState::as_compiled) {
    heading += source->state == SourceState::changed ? " (changed since it was compiled)"
                                                     : " (newer than the binary)";
  }
  table.rows.push_back({.id = absl::HashOf(sampled.file), .name = heading});
  for (auto& [number, row] : sampled.rows) {
    row.id = absl::HashOf(sampled.file, number);
    row.detail = std::to_string(number);
    if (number == 0) {
      row.name = "(code of no one line)";
    } else if (number <= text.size()) {
      row.name = printable(absl::StrReplaceAll(text[number - 1], {{"\t", "    "}}));
    }
    table.rows.push_back(std::move(row));
  }
}

}  // namespace

const std::optional<SourceFile>& SourceCache::file(const LiveProfile& profile, uint32_t routine,
                                                   std::string_view path) {
  const std::pair subject(profile.generation(), routine);
  if (std::exchange(subject_, subject) != subject) files_.clear();
  const auto [entry, is_new] = files_.try_emplace(std::string(path));
  if (is_new) {
    LiveNames& names = profile.names();
    // A binary may have been built since the recording began, but not since it ran.
    const SourceOrigin origin = source_origin(names.symbolizer(names.routine(routine).binary), path,
                                              profile.period().end_ns);
    entry->second = load_source(path, {}, {&origin, 1});
  }
  return entry->second;
}

void add_line_rows(const LiveProfile& profile, const LiveQuery& query, SourceCache& sources,
                   LiveTable& table) {
  LiveNames& names = profile.names();
  std::map<uint64_t, LiveRow> places;
  profile.for_each(query.metric, [&](const LiveTally::Key& key, Amount amount) {
    if (key.kind == LiveTally::Kind::call || key.routine != query.routine ||
        !query.covers(names, key.task)) {
      return;
    }
    places[key.to].total += amount;
    if (key.kind == LiveTally::Kind::self) places[key.to].self += amount;
  });

  const LiveNames::Routine& routine = names.routine(query.routine);
  std::map<std::string_view, SampledLines> by_file;
  std::map<LinkAddress, LiveRow> addresses;
  for (const auto& [offset, amounts] : places) {
    const LiveNames::Place place{query.routine, FileOffset(offset)};
    const SourceLine line = line_of_place(names, place);
    if (line.known()) {
      by_file[line.file].file = line.file;
      by_file[line.file].total += amounts.total;
    }
    LiveRow& row = line.known()
                       ? by_file[line.file].rows[line.line]
                       : addresses[names.symbolizer(routine.binary).address_of(place.offset)];
    row.self += amounts.self;
    row.total += amounts.total;
  }

  std::vector<SampledLines> files;
  for (auto& [path, file] : by_file) files.push_back(std::move(file));
  std::ranges::stable_sort(files, std::greater(),
                           [](const SampledLines& file) { return file.total.weight; });
  for (const SampledLines& file : files) {
    add_file_rows(file, sources.file(profile, query.routine, file.file), table);
  }
  for (auto& [address, row] : addresses) {
    row.id = address.value;
    row.name = fmt::format("address {:#x}", address.value);
    table.rows.push_back(std::move(row));
  }
  table.detail_title = files.empty() ? "" : "line";
  table.name_title = "source";
  if (files.empty() && !addresses.empty())
    table.note = "No line numbers: they need debug information (-g).";
}

}  // namespace op
