#include "libpp/output/run_report.h"

#include <algorithm>

#include "libpp/output/formats.h"
#include "libpp/output/text/digest.h"
#include "libpp/output/text/text_report.h"
#include "libpp/output/waiting/waiting_text.h"
#include "libpp/report/notices.h"
#include "libpp/report/unequal_totals.h"
#include "libpp/select/classes.h"
#include "libpp/select/sessions/rates.h"

namespace op {
namespace {

bool asks_about_functions(const ReportRequest& request) {
  return (flags_given(request) & flag::kInStacks) != 0 ||
         !request.profile.include_symbols.empty() || !request.profile.exclude_symbols.empty();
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

Ending ending_for(View view) {
  if (view == View::summary) return Ending::as_recorded;
  const bool shows_stacks = view == View::calls || view == View::tree || view == View::stacks;
  return shows_stacks ? Ending::state : Ending::own_caller;
}

class ReportRun {
 public:
  ReportRun(const ReportRequest& request, const Format& format, OutputStream& out,
            const Notify& notify)
      : request_(request),
        format_(format),
        out_(out),
        profile_(request.profile),
        needs_(needs_of(request, format)),
        comparison_(parse_comparison(request.specification)),
        notify_(without_repeats(notify)) {}

  void run() {
    const FormatView& view =
        choose_view(format_, request_, comparison_.baseline.has_value(), notify_);
    if (view.view == View::groups) profile_.select.by = request_.by;
    if (needs_.ending == Ending::as_recorded) needs_.ending = ending_for(view.view);
    if (view.view == View::locks) needs_ = kWaitingNeeds;
    // Released layouts keep their names for the scripts that read them.
    const bool is_read_by_eye =
        view.view == View::groups || (view.view == View::tree && out_.is_terminal());
    if (is_read_by_eye && &format_ == &formats().front()) needs_.demangling = Demangling::brief;

    const bool is_named =
        view.write != nullptr && (view.write_unnamed == nullptr || asks_about_functions(request_));
    if (view.write_unnamed != nullptr && !is_named) write_unnamed(view);
    if (view.write_compared != nullptr) view.write_compared(comparison_, request_, out_, notify_);
    if (is_named) write_named(view);
    if (request_.stats) {
      if (view.view != View::stats) out_.write("\n");
      write_stats();
    }
    out_.finish();
  }

 private:
  void notify_all(const std::vector<std::string>& lines) const {
    for (const std::string& line : lines) notify_(line);
  }

  void write_unnamed(const FormatView& view) {
    Selection selection = select_samples(comparison_.profile, profile_.select, notify_);
    if (request_.profile.verbose) notify_all(describe_sources(selection));
    const std::vector<std::string> notices = sample_notices(selection);
    if (view.view == View::summary) write_digests(selection, request_, out_, notify_);
    if (!selection.profile.counts.empty()) view.write_unnamed(selection, request_, out_);
    notify_all(notices);
  }

  ResolvedProfile load(Specification specification) const {
    if (format_.every_metric && specification.events.empty()) specification.events = {"*"};
    Selection selection = select_to_resolve(specification, profile_, needs_, notify_);
    if (format_.one_dimension && !request_.locks)
      column_dimension(selection);  // refuses before the slow part
    if (format_.merges_rates) merge_rates(selection, needs_.every_reading);
    return {std::move(selection), profile_, needs_};
  }

  void write_named(const FormatView& view) {
    std::optional<ResolvedProfile> baseline;
    if (comparison_.baseline) baseline.emplace(load(*comparison_.baseline));
    const ResolvedProfile profile = load(comparison_.profile);
    const Report report{request_, view.view, profile, baseline ? &*baseline : nullptr, notify_};
    view.write(report, out_);

    for (const ResolvedProfile* side : {report.baseline, &profile}) {
      if (side == nullptr) continue;
      if (request_.profile.verbose) notify_all(describe_sources(*side));
      notify_all(format_.quiet ? changed_binary_notices(*side) : profile_notices(*side));
    }
    if (baseline) {
      const auto notice = unequal_totals_notice(baseline->selection(), profile.selection());
      if (notice) notify_(*notice);
    }
    if (profile.profile().counts.empty() && !format_.quiet) {
      notify_("warning: --include-symbols and --exclude-symbols leave no samples.");
    }
  }

  void write_stats() {
    ProfileRequest profile = request_.profile;
    profile.select.allow_empty = true;
    write_stats_text(load_profile(comparison_.profile, profile, {}, notify_), out_);
  }

  const ReportRequest& request_;
  const Format& format_;
  OutputStream& out_;
  ProfileRequest profile_;
  ResolveOptions needs_;
  Comparison comparison_;
  Notify notify_;
};

}  // namespace

void run_report(const ReportRequest& request, const Format& format, OutputStream& out,
                const Notify& notify) {
  if (format.binary && out.is_terminal()) {
    fail("{} output is binary and would garble the terminal; use -o FILE or a pipe", format.name);
  }
  ReportRun(request, format, out, notify).run();
  warn_of_misleading_name(request.output_file, format.name, notify);
}

}  // namespace op
