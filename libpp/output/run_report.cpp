#include "libpp/output/run_report.h"

#include <algorithm>

#include "libpp/output/text/text_report.h"
#include "libpp/report/notices.h"
#include "libpp/select/classes.h"

namespace op {
namespace {

bool shows_functions(const ReportRequest& request) {
  return request.symbols || request.details || request.call_graph || request.tree ||
         request.inclusive || request.inline_frames;
}

// Scripts may know these messages, so they come without a prefix, as OProfile's do.
void refuse_if(bool condition, const std::string& message) {
  if (condition) throw Error(message).verbatim();
}

void check_text_request(const ReportRequest& request, bool compares) {
  const auto refuse_without_symbols = [&](bool given, const std::string& subject) {
    refuse_if(given && !shows_functions(request), subject + " meaningless without --symbols");
  };
  refuse_without_symbols(request.debug_info || request.accumulated,
                         "--debug-info and --accumulated are");
  refuse_without_symbols(request.show_address, "--show-address is");
  refuse_without_symbols(
      !request.profile.include_symbols.empty() || !request.profile.exclude_symbols.empty(),
      "--exclude-symbols and --include-symbols are");
  refuse_without_symbols(compares, "different profiles are");
  refuse_if(request.global_percent && shows_functions(request) && !request.details &&
                !request.call_graph && !request.tree && !request.inclusive,
            "--global-percent is meaningless with --symbols and without --details or --callgraph");
  refuse_if(compares && (request.call_graph || request.details || request.tree),
            "differential profiles are incompatible with --callgraph, --details and --tree");
  refuse_if(request.tree && (request.call_graph || request.details || request.accumulated ||
                             request.reverse_sort || !request.sort_keys.empty()),
            "--tree is incompatible with --callgraph, --details, --accumulated and sorting");
  const auto& keys = request.sort_keys;
  refuse_if(!request.inclusive && std::count(keys.begin(), keys.end(), SortKey::total) > 0,
            "--sort=total is meaningless without --inclusive");
}

void check_xml_request(const ReportRequest& request) {
  refuse_if(request.debug_info && !shows_functions(request),
            "--debug-info and --accumulated are meaningless without --symbols");
  refuse_if(request.accumulated, "--accumulated is incompatible with --xml");
  refuse_if(request.global_percent, "--global-percent is incompatible with --xml");
  refuse_if(request.tree || request.inclusive,
            "--tree and --inclusive are incompatible with --xml");
}

void check_request(const ReportRequest& request, const Format& format, bool compares) {
  refuse_if(request.call_graph && request.details, "--callgraph is incompatible with --details");
  refuse_if(compares && !format.compares,
            fmt::format("differential profiles are incompatible with {}",
                        format.name == "xml" ? "--xml" : fmt::format("--format={}", format.name)));
  refuse_if(request.stats && (compares || format.name != "text"),
            "--stats describes one profile, and only as text");
  if (format.name == "text") check_text_request(request, compares);
  if (format.name == "xml") check_xml_request(request);
}

ResolveOptions needs_of(const ReportRequest& request, const Format& format) {
  ResolveOptions needs = format.needs;
  needs.callers |= request.call_graph || request.tree || request.inclusive;
  // A function's own line is looked up on demand, so only addresses need lines for every frame.
  if (request.debug_info && request.details) {
    needs.detail = std::max(needs.detail, SymbolDetail::lines);
  }
  if (request.inline_frames) needs.detail = SymbolDetail::inline_chains;
  return needs;
}

// Comparing two profiles of one directory would otherwise say most things twice.
Notify each_once(const Notify& notify, std::vector<std::string>& said) {
  return [&notify, &said](std::string_view line) {
    if (std::find(said.begin(), said.end(), line) != said.end()) return;
    said.emplace_back(line);
    notify(line);
  };
}

void notify_all(const std::vector<std::string>& lines, const Notify& notify) {
  for (const std::string& line : lines) notify(line);
}

std::string run_summary(const ReportRequest& request, const Specification& specification,
                        const Notify& notify) {
  const Selection selection = select_samples(specification, request.profile.select, notify);
  if (request.profile.verbose) notify_all(describe_sources(selection), notify);
  std::string text = write_summary_text(selection, request);
  notify_all(sample_notices(selection), notify);
  return text;
}

std::string run_stats(const ReportRequest& request, const Specification& specification,
                      const Notify& notify) {
  ProfileRequest profile = request.profile;
  profile.select.allow_empty = true;
  return write_stats_text(load_profile(specification, profile, {}, notify));
}

std::string run_format(const ReportRequest& request, const Format& format,
                       const Comparison& comparison, const Notify& notify) {
  const ResolveOptions needs = needs_of(request, format);
  const auto load = [&](const Specification& specification) {
    Selection selection = select_to_resolve(specification, request.profile, needs, notify);
    if (format.name == "text") column_dimension(selection);  // refuses before the slow part
    return ResolvedProfile(std::move(selection), request.profile, needs);
  };
  std::optional<ResolvedProfile> baseline;
  if (comparison.baseline) baseline.emplace(load(*comparison.baseline));
  const ResolvedProfile profile = load(comparison.profile);
  const Report report{request, profile, baseline ? &*baseline : nullptr, notify};
  std::string bytes = format.write(report);

  for (const ResolvedProfile* side : {report.baseline, &profile}) {
    if (side == nullptr) continue;
    if (request.profile.verbose) notify_all(describe_sources(*side), notify);
    // Eclipse takes any text on stderr for a failure.
    notify_all(format.name == "xml" ? changed_binary_notices(*side) : profile_notices(*side),
               notify);
  }
  if (profile.profile().counts.empty() && format.name != "xml") {
    notify("warning: --include-symbols and --exclude-symbols leave no samples.");
  }
  return bytes;
}

}  // namespace

std::string run_report(const ReportRequest& request, const Format& format, const Notify& notify) {
  const Comparison comparison = parse_comparison(request.specification);
  check_request(request, format, comparison.baseline.has_value());
  std::vector<std::string> said;
  const Notify once = each_once(notify, said);
  if (format.name == "text" && !shows_functions(request)) {
    return (request.stats ? run_stats : run_summary)(request, comparison.profile, once);
  }
  std::string bytes = run_format(request, format, comparison, once);
  if (request.stats) bytes += "\n" + run_stats(request, comparison.profile, once);
  return bytes;
}

}  // namespace op
