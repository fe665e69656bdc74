#include "libpp/output/html/page_code.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "libop/base/text.h"
#include "libpp/report/annotate/image_code.h"
#include "libpp/report/annotate/source_origin.h"
#include "libpp/report/wording.h"

namespace op {
namespace {

constexpr uint32_t kContextLines = 6;  // CONTEXT_LINES in code_rows.js
constexpr size_t kPageLineLength = 300;
constexpr size_t kPageSourceBytes = size_t{8} << 20;

std::vector<FunctionId> hottest_functions_first(const ResolvedProfile& profile) {
  std::vector<uint64_t> samples(profile.function_count());
  for (const Count& count : profile.profile().counts) {
    samples[profile.sites(profile.selection().leaf_frame(count)).front().function] += count.samples;
  }
  std::vector<FunctionId> ids(samples.size());
  std::iota(ids.begin(), ids.end(), 0);
  std::stable_sort(ids.begin(), ids.end(),
                   [&](FunctionId a, FunctionId b) { return samples[a] > samples[b]; });
  return ids;
}

PageListing list_for_page(const Function& function, ImageSymbolizer& image, ImageCode& code) {
  auto ranges = function.ranges;
  std::sort(ranges.begin(), ranges.end(),
            [](const AddressRange& a, const AddressRange& b) { return a.start < b.start; });
  PageListing listing;
  for (const AddressRange& range : ranges) {
    for (Instruction& instruction : code.list(function, range).instructions) {
      listing.lines.push_back(image.line_at(function, instruction.address));
      listing.instructions.push_back(std::move(instruction));
    }
  }
  return listing;
}

struct SampledFile {
  std::string_view path;
  uint64_t samples = 0;
  std::set<uint32_t> lines;
  std::set<ImageId> images;
};

std::vector<SampledFile> hottest_files_first(const ResolvedProfile& profile) {
  const Profile& tables = profile.profile();
  std::vector<uint64_t> stack_samples(tables.stacks.size());
  for (const Count& count : tables.counts) stack_samples[count.stack] += count.samples;
  std::vector<uint64_t> frame_samples(tables.frames.size());
  for (size_t id = tables.stacks.size(); id-- > 0;) {
    const Stack& stack = tables.stacks[id];
    frame_samples[stack.frame] += stack_samples[id];
    if (!is_root(stack.parent)) stack_samples[stack.parent] += stack_samples[id];
  }

  std::map<std::string_view, SampledFile> by_path;
  for (FrameId frame = 0; frame < frame_samples.size(); ++frame) {
    for (const Site& site : profile.sites(frame)) {
      if (!site.line.known() || frame_samples[frame] == 0) continue;
      SampledFile& file = by_path[site.line.file];
      file.path = site.line.file;
      file.samples += frame_samples[frame];
      file.lines.insert(site.line.line);
      file.images.insert(tables.frames[frame].image);
    }
  }
  std::vector<SampledFile> files;
  files.reserve(by_path.size());
  for (auto& [path, file] : by_path) files.push_back(std::move(file));
  std::stable_sort(files.begin(), files.end(), [](const SampledFile& a, const SampledFile& b) {
    return a.samples > b.samples;
  });
  return files;
}

std::map<uint32_t, std::string> excerpts_of(const SourceFile& source, const SampledFile& file) {
  std::map<uint32_t, std::string> excerpts;
  for (const uint32_t hit : file.lines) {
    const size_t last = std::min(size_t{hit} + kContextLines, source.lines.size());
    for (uint32_t line = std::max(hit, kContextLines + 1) - kContextLines; line <= last; ++line) {
      if (excerpts.contains(line)) continue;
      excerpts[line] = abbreviate(source.lines[line - 1], kPageLineLength);
    }
  }
  return excerpts;
}

}  // namespace

PageListings disassemble_for_page(const ResolvedProfile& profile) {
  PageListings listings;
  std::map<ImageId, ImageCode> images;
  uint64_t room = kPageCodeKiB << 10;
  for (const FunctionId id : hottest_functions_first(profile)) {
    const Function& function = profile.function(id);
    uint64_t size = 0;
    for (const AddressRange& range : function.ranges) size += range.size();
    if (size == 0 || size > room) continue;

    ImageSymbolizer& image = profile.symbolizer().image(function.image);
    const auto code =
        images.try_emplace(function.image, image, profile.selection().info.machine.architecture,
                           DisassemblyOptions{.demangle = true});
    PageListing listing = list_for_page(function, image, code.first->second);
    if (listing.instructions.empty()) continue;
    listings[id] = std::move(listing);
    room -= size;
  }
  return listings;
}

PageSources read_sources_for_page(const Report& report) {
  const ReportRequest& request = report.request;
  SourceSearch search{request.search_dirs, request.base_dirs};
  add_source_roots(search, report.profile.selection(), request.profile.root);

  PageSources sources;
  const auto warn = [&](std::string text) {
    sources.notices.push_back({NoticeRank::warning, std::move(text)});
  };
  size_t bytes = 0;
  bool is_full = false;
  std::map<SourceState, std::vector<std::string>> names;
  for (const SampledFile& file : hottest_files_first(report.profile)) {
    if (bytes > kPageSourceBytes) {
      sources.why_absent[file.path] = "left out to keep the page small; see opannotate --source";
      is_full = true;
      continue;
    }
    const std::optional<SourceFile> source =
        load_compiled_source(report.profile, file.images, file.path, search);
    if (!source) continue;
    names[source->state].push_back(printable(base_name(file.path)));
    if (source->state == SourceState::changed) {
      sources.why_absent[file.path] = "changed since it was compiled, so it is not shown";
      continue;
    }
    if (source->guessed) {
      warn(fmt::format("warning: {} is shown for {}, and may be another file.",
                       printable(source->path.string()), printable(file.path)));
    }
    for (const auto& [line, text] : sources.files[file.path] = excerpts_of(*source, file)) {
      bytes += text.size();
    }
  }
  for (const auto& [state, files] : names) {
    const std::string list = abbreviate(fmt::format("{}", fmt::join(files, ", ")), kPageLineLength);
    if (state == SourceState::newer) warn(newer_source_notice(list));
    if (state == SourceState::changed) warn(changed_source_notice(list));
  }
  if (is_full) {
    sources.notices.push_back(
        {NoticeRank::note, "The source of the files with the fewest samples is left out."});
  }
  return sources;
}

}  // namespace op
