#include "libpp/report/resolved_profile.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "libpp/report/symbol_patterns.h"

namespace op {
namespace {

constexpr char kTruncatedName[] = "[truncated]";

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

// By stack: whether one of `functions` is in its last frame or, with callers, in any.
std::vector<bool> stacks_through(const ResolvedProfile& resolved,
                                 const std::vector<bool>& functions) {
  const std::vector<Stack>& stacks = resolved.profile().stacks;
  const auto is_wanted = [&](const Site& site) { return functions[site.function]; };
  std::vector<bool> through(stacks.size());
  for (size_t id = 0; id < stacks.size(); ++id) {
    const std::span<const Site> sites = resolved.sites(stacks[id].frame);
    const StackId parent = stacks[id].parent;
    if (!resolved.options().callers) {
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
      options_(options),
      truncated_(std::make_unique<Function>()) {
  std::vector<Image>& images = selection_->profile.images;
  truncated_->image = images.size();
  truncated_->kind = Function::Kind::rest;
  truncated_->name = kTruncatedName;
  images.push_back({.kind = ImageKind::unknown, .path = kTruncatedName});
  functions_.push_back(truncated_.get());

  symbolizer_ = std::make_unique<Symbolizer>(profile(), search_paths(*selection_, request),
                                             request.demangling);
  resolve_frames();
  totals_ = unfiltered_totals_ = class_totals(*selection_);
  listed_.assign(functions_.size(), true);
  if (!request.include_symbols.empty() || !request.exclude_symbols.empty()) filter_symbols(request);
}

ResolvedProfile::ResolvedProfile(ResolvedProfile&&) noexcept = default;
ResolvedProfile::~ResolvedProfile() = default;

const std::string& ResolvedProfile::name(FunctionId id) const {
  return id == kTruncatedFunction ? truncated_->name : symbolizer_->name(function(id));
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

void ResolvedProfile::resolve_frames() {
  const std::vector<FrameId> frames = frames_in_use(profile(), options_.callers);
  symbolizer_->prepare(frames, options_.detail);

  absl::flat_hash_map<const Function*, FunctionId> ids;
  const auto add_site = [&](const Function* function, SourceLine line) {
    const auto [entry, is_new] = ids.try_emplace(function, functions_.size());
    if (is_new) functions_.push_back(function);
    sites_.push_back({entry->second, line});
  };
  sites_.reserve(frames.size());
  site_ranges_.resize(profile().frames.size());
  for (const FrameId frame : frames) {
    const auto first = static_cast<uint32_t>(sites_.size());
    if (options_.detail == SymbolDetail::inline_chains) {
      for (const InlineFrame& level : symbolizer_->inline_chain(frame)) {
        add_site(level.function, level.location);
      }
    } else {
      add_site(&symbolizer_->function(frame),
               options_.detail == SymbolDetail::lines ? symbolizer_->line(frame) : SourceLine());
    }
    site_ranges_[frame] = {first, static_cast<uint32_t>(sites_.size() - first)};
  }
}

void ResolvedProfile::filter_symbols(const ProfileRequest& request) {
  has_include_list_ = !request.include_symbols.empty();
  std::vector<bool> excluded(functions_.size());
  for (FunctionId id = 0; id < functions_.size(); ++id) {
    excluded[id] = names_function(request.exclude_symbols, function(id));
    listed_[id] = !excluded[id] &&
                  (!has_include_list_ || names_function(request.include_symbols, function(id)));
  }
  const std::vector<bool> included = stacks_through(*this, listed_);
  std::erase_if(selection_->profile.counts, [&](const Count& count) {
    return excluded[leaf_function(count)] || !included[count.stack];
  });
  totals_ = class_totals(*selection_);
}

Selection select_to_resolve(const Specification& specification, const ProfileRequest& request,
                            const ResolveOptions& options, const Notify& notify) {
  SelectOptions select = request.select;
  select.whole_stacks = options.callers;
  select.every_dimension = options.every_dimension;
  select.most_counts = options.most_counts;
  select.without_time = options.without_time;
  return select_samples(specification, select, notify);
}

ResolvedProfile load_profile(const Specification& specification, const ProfileRequest& request,
                             const ResolveOptions& options, const Notify& notify) {
  return {select_to_resolve(specification, request, options, notify), request, options};
}

}  // namespace op
