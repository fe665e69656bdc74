#include "libpp/output/data/lcov.h"

#include <algorithm>
#include <map>

#include "libop/base/text.h"
#include "libpp/report/counted_code.h"

// The format is in geninfo(1), under "FILES".
namespace op {
namespace {

struct LcovFile {
  struct Entry {
    uint32_t line = 0;
    uint64_t hits = 0;
  };
  std::map<std::string, Entry> functions;  // by mangled name
  std::map<uint32_t, uint64_t> lines;
};

// A count of 0 says that code never ran, which only a probe can tell. Samples are evidence of
// having run, and serve where nothing was counted exactly.
class LcovTrace {
 public:
  explicit LcovTrace(const ResolvedProfile& profile) : profile_(profile) {
    const Selection& selection = profile.selection();
    const auto has = [&](bool (*test)(const Metric&)) {
      return std::ranges::any_of(selection.classes, [&](const ClassKey& key) {
        return test(selection.info.metrics[key.metric]);
      });
    };
    const bool has_calls = has(counts_calls);
    const bool has_lines = has(counts_lines);
    for (const Count& count : selection.profile.counts) {
      const Metric& metric = selection.info.metrics[count.metric];
      const FrameId frame = selection.leaf_frame(count);
      const Site site = profile.sites(frame).back();
      if (counts_lines(metric)) continue;
      if (counts_calls(metric)) {
        function_hits_[site.function] += count.weight;
        if (!has_lines) add_line(profile.location(site.function), count.weight);
        continue;
      }
      if (!has_calls) function_hits_[site.function] += count.samples;
      if (!has_lines) sampled_lines_[site.line] += count.samples;
    }
    for (const auto& [line, amounts] : count_line_runs(profile)) {
      for (const Amounts::Entry& entry : amounts) add_line(line, entry.amount.weight);
    }
    for (const auto& [line, samples] : sampled_lines_) {
      if (line.known()) file_of(line).lines.try_emplace(line.line, samples);
    }
    for (const auto& [function, hits] : function_hits_) add_function(function, hits);
  }

  bool empty() const { return files_.empty(); }

  void write(OutputStream& out) const {
    for (const auto& [path, file] : files_) {
      out.print("TN:\nSF:{}\n", path);
      size_t hit = 0;
      for (const auto& [name, entry] : file.functions) out.print("FN:{},{}\n", entry.line, name);
      for (const auto& [name, entry] : file.functions) {
        out.print("FNDA:{},{}\n", entry.hits, name);
        hit += entry.hits != 0 ? 1 : 0;
      }
      out.print("FNF:{}\nFNH:{}\n", file.functions.size(), std::exchange(hit, 0));
      for (const auto& [line, hits] : file.lines) {
        out.print("DA:{},{}\n", line, hits);
        hit += hits != 0 ? 1 : 0;
      }
      out.print("LF:{}\nLH:{}\nend_of_record\n", file.lines.size(), hit);
    }
  }

 private:
  LcovFile& file_of(SourceLine line) { return files_[printable(line.file)]; }

  void add_line(SourceLine line, uint64_t hits) {
    if (line.known()) file_of(line).lines[line.line] += hits;
  }

  void add_function(FunctionId id, uint64_t hits) {
    const Function& function = profile_.function(id);
    const SourceLine start = profile_.location(id);
    if (!start.known() || function.kind != Function::Kind::symbol) return;
    std::string name = printable(function.name);
    std::ranges::replace(name, ',', ';');  // a comma ends the field
    LcovFile::Entry& entry = file_of(start).functions[name];
    entry = {start.line, entry.hits + hits};
  }

  const ResolvedProfile& profile_;
  std::map<FunctionId, uint64_t> function_hits_;
  std::map<SourceLine, uint64_t> sampled_lines_;
  std::map<std::string, LcovFile> files_;
};

void write_lcov(const Report& report, OutputStream& out) {
  const LcovTrace trace(report.profile);
  if (trace.empty()) {
    fail("lcov needs source lines, and none of the code has any. Build the program with -g");
  }
  if (!report.request.profile.select.separate.empty()) {
    report.notify("warning: --separate has no effect on this lcov report.");
  }
  trace.write(out);
}

}  // namespace

Format lcov_format() {
  using namespace flag;
  return {.name = "lcov",
          .endings = {".info", ".lcov"},
          .views = {{.view = View::details, .takes = kSymbols | kInAddresses, .write = write_lcov}},
          .needs = {.detail = SymbolDetail::lines}};
}

}  // namespace op
