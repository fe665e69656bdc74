#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "libpp/report/amounts.h"
#include "libpp/report/profile_request.h"
#include "libpp/report/shaping/ending.h"
#include "libpp/select/selection.h"
#include "libpp/symbolize/symbolizer.h"

namespace op {

// Dense, from 0.
using FunctionId = uint32_t;
// "[truncated]", the root of cut stacks. It has an image of the same name and no frames.
inline constexpr FunctionId kTruncatedFunction = 0;

// One level of a frame: its function, or with inline frames one of those inlined into it.
struct Site {
  FunctionId function = 0;
  SourceLine line;  // known only if lines or inline frames were asked for
};

struct ResolveOptions {
  bool callers = false;  // otherwise only the frames that were sampled get sites
  // `inline_chains` makes each inlined function a site of its own. Short of that a frame has one
  // site, with the line that addr2line gives.
  SymbolDetail detail = SymbolDetail::functions;
  // As in SelectOptions.
  bool every_dimension = false;
  size_t most_counts = 0;
  bool without_time = false;
  bool every_reading = false;
  // Unless the user chose otherwise.
  Demangling demangling = Demangling::normal;
  OwnLines own_lines = OwnLines::none;
  bool finds_inlined = false;  // -i also names functions that were inlined, and lists their hosts
  Ending ending = Ending::as_recorded;
};

class StackShaper;

// A selection with names.
//
// -i and -e remove counts. -e drops the samples taken in those functions. -i keeps the samples
// taken in its functions or, with `callers`, all that have one of them on the stack.
class ResolvedProfile {
 public:
  ResolvedProfile(Selection selection, const ProfileRequest& request,
                  const ResolveOptions& options);
  ResolvedProfile(ResolvedProfile&&) noexcept;
  ~ResolvedProfile();

  const Selection& selection() const { return *selection_; }
  const Profile& profile() const { return selection_->profile; }
  const ResolveOptions& options() const { return options_; }
  // For what this class does not keep: addresses, code, other lines. It reads files on demand.
  Symbolizer& symbolizer() const { return *symbolizer_; }

  // Outermost first; empty for a frame that no count or arc needs.
  std::span<const Site> sites(FrameId frame) const {
    return {sites_.data() + site_ranges_[frame].first, site_ranges_[frame].size};
  }
  // Where the sample was taken.
  FunctionId leaf_function(const Count& count) const {
    return sites(selection_->leaf_frame(count)).back().function;
  }

  size_t function_count() const { return functions_.size(); }
  const Function& function(FunctionId id) const { return *functions_[id]; }
  const Image& image_of(FunctionId id) const { return profile().images[function(id).image]; }
  const std::string& name(FunctionId id) const;  // demangled as asked; untrusted text
  std::string full_name(FunctionId id) const;    // the same, but short only if the user said so
  SourceLine location(FunctionId id) const;      // of its start

  std::set<ImageId> images_in_use() const;  // those that have any of the functions

  bool has_include_list() const { return has_include_list_; }
  // Whether -i and -e let it have a row. It may still appear as another function's caller.
  bool is_listed(FunctionId id) const { return listed_[id]; }

  const Amounts& totals() const { return totals_; }
  const Amounts& totals_before_symbol_filter() const { return unfiltered_totals_; }
  size_t folded_idle_threads() const { return folded_idle_threads_; }

 private:
  struct SiteRange {
    uint32_t first = 0;
    uint32_t size = 0;
  };

  void resolve_frames(const OwnCode& own, StackShaper& shaper);
  void charge_own_lines(const OwnCode& own);
  std::vector<bool> find_inlined(const std::vector<std::string>& patterns);
  void filter_symbols(const ProfileRequest& request);

  std::unique_ptr<Selection> selection_;  // the symbolizer points into it
  ResolveOptions options_;
  Demangling full_demangling_;
  std::unique_ptr<Function> truncated_;
  std::unique_ptr<Symbolizer> symbolizer_;
  std::vector<const Function*> functions_;
  std::vector<Site> sites_;
  std::vector<SiteRange> site_ranges_;  // by frame
  std::vector<bool> listed_;
  bool has_include_list_ = false;
  Amounts totals_;
  Amounts unfiltered_totals_;
  size_t folded_idle_threads_ = 0;
};

// The samples that the request selects, with all that resolving them by `options` needs.
Selection select_to_resolve(const Specification& specification, const ProfileRequest& request,
                            const ResolveOptions& options, const Notify& notify);

// The whole way from a specification to names. Only what select_samples() has to say goes to
// `notify`; see notices.h for the rest.
ResolvedProfile load_profile(const Specification& specification, const ProfileRequest& request,
                             const ResolveOptions& options, const Notify& notify);

}  // namespace op
