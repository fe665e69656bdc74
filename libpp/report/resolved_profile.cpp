#include "libpp/report/resolved_profile.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "libpp/report/counted_code.h"
#include "libpp/report/shaping/shaping.h"
#include "libpp/report/symbol_patterns.h"

namespace op {
namespace {

std::vector<FrameId> frames_in_use(const Profile& profile, bool callers) {
  std::vector<bool> stacks(profile.stacks.size());
  for (const Count& count : profile.counts) stacks[count.stack] = true;
  std::vector<bool> used(profile.frames.size());
  for (size_t id = stacks.size(); id-- > 0;) {
    if (!stacks[id]) continue;
    const Stack& stack = profile.stacks[id];
    used[stack.frame] = true;
    if (callers && !is_root(stack.parent)) stacks[stack.parent] = true;
  }
  if (callers) {
    for (const Arc& arc : profile.arcs) used[arc.caller] = used[arc.callee] = true;
  }
  std::vector<FrameId> frames;
  for (FrameId id = 0; id < used.size(); ++id) {
    if (used[id]) frames.push_back(id);
  }
  return frames;
}

ResolveOptions as_requested(ResolveOptions options, const ProfileRequest& request) {
  options.demangling = request.demangling.value_or(options.demangling);
  options.own_lines = request.own_lines.value_or(options.own_lines);
  if (options.own_lines == OwnLines::all) {
    options.detail = std::max(options.detail, SymbolDetail::lines);
  }
  return options;
}

bool reads_callers(const ResolveOptions& options) {
  return options.callers || options.own_lines == OwnLines::all;
}

// By stack: whether its last frame or, with callers, any is among `frames` or in one of
// `functions`.
std::vector<bool> stacks_through(const ResolvedProfile& resolved,
                                 const std::vector<bool>& functions,
                                 const std::vector<bool>& frames) {
  const std::vector<Stack>& stacks = resolved.profile().stacks;
  const auto is_wanted = [&](const Site& site) { return functions[site.function]; };
  std::vector<bool> through(stacks.size());
  for (size_t id = 0; id < stacks.size(); ++id) {
    const std::span<const Site> sites = resolved.sites(stacks[id].frame);
    const StackId parent = stacks[id].parent;
    if (frames[stacks[id].frame]) {
      through[id] = true;
    } else if (!resolved.options().callers) {
      through[id] = !sites.empty() && is_wanted(sites.back());
    } else if (is_root(parent) ? parent == kTruncatedRoot && functions[kTruncatedFunction]
                               : through[parent]) {
      through[id] = true;
    } else {
      through[id] = std::any_of(sites.begin(), sites.end(), is_wanted);
    }
  }
  return through;
}

}  // namespace

ResolvedProfile::ResolvedProfile(Selection selection, const ProfileRequest& request,
                                 const ResolveOptions& options)
    : selection_(std::make_unique<Selection>(std::move(selection))),
      options_(as_requested(options, request)),
      full_demangling_(request.demangling.value_or(Demangling::smart)),
      truncated_(std::make_unique<Function>()) {
  std::vector<Image>& images = selection_->profile.images;
  truncated_->image = images.size();
  truncated_->kind = Function::Kind::rest;
  truncated_->name = kTruncatedName;
  images.push_back({.kind = ImageKind::unknown, .path = kTruncatedName});
  functions_.push_back(truncated_.get());

  StackShaper shaper(*selection_, request, options_.ending);
  symbolizer_ = std::make_unique<Symbolizer>(profile(), search_paths(*selection_, request),
                                             options_.demangling);
  shaper.shape(*symbolizer_);
  folded_idle_threads_ = shaper.folded_threads();
  const OwnCode own(request.library_files);
  resolve_frames(own, shaper);
  if (options_.own_lines == OwnLines::all) charge_own_lines(own);
  totals_ = unfiltered_totals_ = class_totals(*selection_);
  listed_.assign(functions_.size(), true);
  if (!request.include_symbols.empty() || !request.exclude_symbols.empty()) filter_symbols(request);
}

ResolvedProfile::ResolvedProfile(ResolvedProfile&&) noexcept = default;
ResolvedProfile::~ResolvedProfile() = default;

const std::string& ResolvedProfile::name(FunctionId id) const {
  return id == kTruncatedFunction ? truncated_->name : symbolizer_->name(function(id));
}

std::string ResolvedProfile::full_name(FunctionId id) const {
  if (options_.demangling != Demangling::brief) return name(id);
  return demangle(function(id).name, full_demangling_, function(id).language);
}

SourceLine ResolvedProfile::location(FunctionId id) const {
  return id == kTruncatedFunction ? SourceLine() : symbolizer_->location(function(id));
}

std::set<ImageId> ResolvedProfile::images_in_use() const {
  std::set<ImageId> images;
  for (FunctionId id = kTruncatedFunction + 1; id < functions_.size(); ++id) {
    images.insert(function(id).image);
  }
  return images;
}

void ResolvedProfile::resolve_frames(const OwnCode& own, StackShaper& shaper) {
  const std::vector<FrameId> frames = frames_in_use(profile(), reads_callers(options_));
  symbolizer_->prepare(frames, options_.detail);

  absl::flat_hash_map<const Function*, FunctionId> ids;
  const auto add_site = [&](const Function* function, SourceLine line) {
    const auto [entry, is_new] = ids.try_emplace(function, functions_.size());
    if (is_new) functions_.push_back(function);
    sites_.push_back({entry->second, line});
  };
  const auto seeks_own_line = [&](FrameId frame) {
    if (options_.own_lines == OwnLines::none) return false;
    const SourceLine line = symbolizer_->line(frame);
    return line.known() && !own.has(line) &&
           OwnCode::may_be_in(profile().images[profile().frames[frame].image]);
  };
  const std::set<FrameId> entries = counted_entries(*selection_);
  const auto chain_of = [&](FrameId frame) {
    const std::span<const InlineFrame> chain = symbolizer_->inline_chain(frame);
    if (entries.contains(frame)) return chain.first(1);
    if (const auto level = shaper.charged_level(frame)) return chain.first(*level + 1);
    return seeks_own_line(frame) ? own.own_part(chain) : chain;
  };
  const auto line_of = [&](FrameId frame) {
    const bool may_be_cut =
        seeks_own_line(frame) || shaper.charged_level(frame) || entries.contains(frame);
    return may_be_cut ? chain_of(frame).back().location : symbolizer_->line(frame);
  };
  sites_.reserve(frames.size());
  site_ranges_.resize(profile().frames.size());
  for (const FrameId frame : frames) {
    const auto first = static_cast<uint32_t>(sites_.size());
    if (options_.detail == SymbolDetail::inline_chains) {
      for (const InlineFrame& level : chain_of(frame)) add_site(level.function, level.location);
    } else {
      add_site(&symbolizer_->function(frame),
               options_.detail == SymbolDetail::lines ? line_of(frame) : SourceLine());
    }
    site_ranges_[frame] = {first, static_cast<uint32_t>(sites_.size() - first)};
  }
}

void ResolvedProfile::charge_own_lines(const OwnCode& own) {
  std::vector<bool> is_own(profile().frames.size());
  for (FrameId frame = 0; frame < is_own.size(); ++frame) {
    is_own[frame] = !sites(frame).empty() && own.has(sites(frame).back().line) &&
                    OwnCode::may_be_in(profile().images[profile().frames[frame].image]);
  }
  charge_to_own_frames(selection_->profile, is_own);
}

// By frame: whether it lies in an inlined copy of a function that the patterns name.
std::vector<bool> ResolvedProfile::find_inlined(const std::vector<std::string>& patterns) {
  std::vector<bool> found(profile().frames.size());
  // Without lines, no debug information is read unless there is nothing else to show.
  const bool is_worth_reading =
      options_.detail != SymbolDetail::functions || std::ranges::count(listed_, true) == 0;
  if (!options_.finds_inlined || patterns.empty() || !is_worth_reading) return found;
  absl::flat_hash_map<const Function*, bool> named;
  for (const FrameId frame : frames_in_use(profile(), options_.callers)) {
    for (const InlineFrame& level : symbolizer_->inline_chain(frame)) {
      if (level.function->kind != Function::Kind::inlined) continue;
      const auto [entry, is_new] = named.try_emplace(level.function);
      if (is_new) entry->second = names_function(patterns, *level.function);
      if (entry->second) found[frame] = true;
    }
  }
  return found;
}

void ResolvedProfile::filter_symbols(const ProfileRequest& request) {
  has_include_list_ = !request.include_symbols.empty();
  std::vector<bool> excluded(functions_.size());
  for (FunctionId id = 0; id < functions_.size(); ++id) {
    excluded[id] = names_function(request.exclude_symbols, function(id));
    listed_[id] = !excluded[id] &&
                  (!has_include_list_ || names_function(request.include_symbols, function(id)));
  }
  const std::vector<bool> inlined = find_inlined(request.include_symbols);
  const std::vector<bool> included = stacks_through(*this, listed_, inlined);
  for (FrameId frame = 0; frame < inlined.size(); ++frame) {
    if (!inlined[frame]) continue;
    const FunctionId host = sites(frame).front().function;
    listed_[host] = !excluded[host];
  }
  std::erase_if(selection_->profile.counts, [&](const Count& count) {
    return excluded[leaf_function(count)] || !included[count.stack];
  });
  totals_ = class_totals(*selection_);
}

Selection select_to_resolve(const Specification& specification, const ProfileRequest& request,
                            const ResolveOptions& options, const Notify& notify) {
  SelectOptions select = request.select;
  select.whole_stacks = reads_callers(as_requested(options, request));
  select.every_dimension = options.every_dimension;
  select.most_counts = options.most_counts;
  select.without_time = options.without_time;
  select.every_reading = options.every_reading;
  if (options.ending != Ending::as_recorded) select.widen_plan = widen_plan_for_shaping;
  return select_samples(specification, select, notify);
}

ResolvedProfile load_profile(const Specification& specification, const ProfileRequest& request,
                             const ResolveOptions& options, const Notify& notify) {
  return {select_to_resolve(specification, request, options, notify), request, options};
}

}  // namespace op
