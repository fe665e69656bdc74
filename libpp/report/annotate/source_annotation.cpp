#include "libpp/report/annotate/source_annotation.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <set>

#include "libpp/report/annotate/source_origin.h"
#include "libpp/report/annotate/tally.h"
#include "libpp/report/counted_code.h"
#include "libpp/report/inlined_copies.h"
#include "libpp/report/wording.h"

namespace op {
namespace {

// One entry for each file, although units spell its path in different ways.
class SourceFileTable {
 public:
  struct Entry {
    AnnotatedFile file;
    std::string_view recorded_path;
    std::set<ImageId> images;
  };

  size_t index_of(std::string_view recorded_path) {
    const auto [spelling, is_new] = by_spelling_.try_emplace(std::string(recorded_path));
    if (is_new) {
      const std::string path = Path(recorded_path).lexically_normal();
      spelling->second = by_path_.try_emplace(path, entries.size()).first->second;
      if (spelling->second == entries.size()) entries.push_back({{.path = path}, recorded_path});
    }
    return spelling->second;
  }

  std::vector<Entry> entries;

 private:
  absl::flat_hash_map<std::string, size_t> by_spelling_;
  absl::flat_hash_map<std::string, size_t> by_path_;
};

void count_source_lines(const ResolvedProfile& profile, SourceFileTable& table) {
  using Place = std::pair<size_t, uint32_t>;
  constexpr uint32_t kWholeFile = UINT32_MAX;
  const auto places_of = [&](FrameId frame) {
    std::vector<Place> places;
    for (const Site& site : profile.sites(frame)) {
      if (!site.line.known()) continue;
      const size_t file = table.index_of(site.line.file);
      table.entries[file].images.insert(profile.profile().frames[frame].image);
      places.insert(places.end(), {{file, site.line.line}, {file, kWholeFile}});
    }
    return places;
  };
  for (const auto& [place, amounts] : tally<Place>(profile, places_of)) {
    AnnotatedFile& file = table.entries[place.first].file;
    for (const auto& [id, amount] : amounts) {
      if (counts_lines(metric_of_class(profile.selection(), id))) continue;
      (place.second == kWholeFile ? file.total : file.lines[place.second]).add(id, amount);
    }
  }
  for (const auto& [line, runs] : count_line_runs(profile)) {
    AnnotatedFile& file = table.entries[table.index_of(line.file)].file;
    file.lines[line.line] += runs;
    file.total += runs;
  }
}

void place_function_totals(const ResolvedProfile& profile, SourceFileTable& table) {
  using Start = std::tuple<size_t, uint32_t, LinkAddress, FunctionId>;
  constexpr FunctionId kWholeGroup = UINT32_MAX;
  const std::vector<FunctionId> principals = principal_functions(profile);
  const auto starts_of = [&](FrameId frame) {
    std::vector<Start> starts;
    for (const Site& site : profile.sites(frame)) {
      const FunctionId function = principals[site.function];
      const SourceLine start = profile.location(function);
      if (!profile.is_listed(function) || !start.known()) continue;
      const size_t file = table.index_of(start.file);
      starts.emplace_back(file, start.line, profile.function(function).address, function);
      starts.emplace_back(file, start.line, LinkAddress(), kWholeGroup);
    }
    return starts;
  };
  for (const auto& [start, amounts] : tally<Start>(profile, starts_of)) {
    const auto& [file, line, address, function] = start;
    FunctionGroup& group = table.entries[file].file.functions[line];
    if (function == kWholeGroup) {
      group.total = amounts;
    } else {
      group.members.push_back({function, amounts});
    }
  }
}

// "a.c" or "a.c and 2 more files"; empty unless they hold enough samples to be worth a notice.
template <typename Test>
std::string name_files_where(const std::vector<AnnotatedFile>& files, const Amounts& totals,
                             Test test) {
  Amounts sum;
  std::vector<const AnnotatedFile*> found;
  for (const AnnotatedFile& file : files) {
    if (!test(file)) continue;
    sum += file.total;
    found.push_back(&file);
  }
  if (peak_percent(sum, totals) <= kAnnotationNoticePercent) return "";
  return first_of_files(found.front()->path, found.size());
}

}  // namespace

std::vector<AnnotatedFile> annotate_source(const ResolvedProfile& profile,
                                           const AnnotationOptions& options) {
  SourceFileTable table;
  count_source_lines(profile, table);
  place_function_totals(profile, table);

  std::vector<AnnotatedFile> files;
  for (SourceFileTable::Entry& entry : table.entries) {
    const AnnotatedFile& file = entry.file;
    if (file.total.empty() || !file.total.reaches(options.threshold, profile.totals()) ||
        !options.files.admits(file.path)) {
      continue;
    }
    entry.file.source =
        load_compiled_source(profile, entry.images, entry.recorded_path, options.search);
    files.push_back(std::move(entry.file));
  }
  std::sort(files.begin(), files.end(), [](const AnnotatedFile& a, const AnnotatedFile& b) {
    return is_hotter(a.total, b.total) || (!is_hotter(b.total, a.total) && a.path < b.path);
  });
  return files;
}

std::vector<std::string> source_notices(const std::vector<AnnotatedFile>& files,
                                        const Amounts& totals) {
  std::vector<std::string> notices;
  const std::string missing =
      name_files_where(files, totals, [](const AnnotatedFile& file) { return !file.source; });
  if (!missing.empty()) notices.push_back(missing_source_notice(missing));
  const std::string newer = name_files_where(
      files, totals, [](const AnnotatedFile& file) { return file.source_is(SourceState::newer); });
  if (!newer.empty()) notices.push_back(newer_source_notice(newer));
  const std::string changed = name_files_where(files, totals, [](const AnnotatedFile& file) {
    return file.source_is(SourceState::changed);
  });
  if (!changed.empty()) notices.push_back(changed_source_notice(changed));
  return notices;
}

}  // namespace op
