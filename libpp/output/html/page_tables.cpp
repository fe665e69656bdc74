#include "libpp/output/html/page_tables.h"

#include <algorithm>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/session/image_traits.h"
#include "libpp/output/changes/short_pair_names.h"
#include "libpp/report/shaping/shaping.h"
#include "libpp/select/classes.h"
#include "libpp/select/sample_filter.h"

namespace op {
namespace {

int32_t add_page_binary(PageTables& tables, const ResolvedProfile& profile, FunctionId id) {
  if (id == kTruncatedFunction) return kNoRow;
  const Image& image = profile.image_of(id);
  const bool kernel = traits_of(image).is_kernel;
  const bool is_module = traits_of(image).lookup == ImageTraits::Lookup::module_file;
  return tables.binaries({kernel && !is_module ? "kernel" : image.path, kernel});
}

// A function that is gone belongs to the later build of its binary.
void add_page_pairs(PageTables& tables, const Diff& diff) {
  const FunctionPairs& paired = diff.functions;
  for (const FunctionPair& pair : paired.pairs) tables.functions.emplace_back(pair.name, kNoRow);
  absl::flat_hash_map<std::string, int32_t> later_binaries;
  for (FunctionId id = 0; id < paired.after.of_function.size(); ++id) {
    const PairId pair = paired.after.of_function[id];
    later_binaries[paired.pairs[pair].image] = std::get<1>(tables.functions[pair]) =
        add_page_binary(tables, diff.after.profile, id);
  }
  for (FunctionId id = 0; id < paired.before.of_function.size(); ++id) {
    const PairId pair = paired.before.of_function[id];
    int32_t& binary = std::get<1>(tables.functions[pair]);
    if (binary != kNoRow) continue;
    const auto later = later_binaries.find(paired.pairs[pair].image);
    binary = later != later_binaries.end() ? later->second
                                           : add_page_binary(tables, diff.before.profile, id);
  }
}

bool has_several_applications(const Profile& profile) {
  const auto application = [&](const Count& count) {
    return profile.contexts[count.context].application;
  };
  return std::any_of(profile.counts.begin(), profile.counts.end(), [&](const Count& count) {
    return application(count) != application(profile.counts[0]);
  });
}

// Frames that only group others: an application above its stacks or, where there are no stacks, a
// binary above its functions.
struct PageGroups {
  bool by_application = false;
  bool by_binary = false;
  absl::flat_hash_map<std::string, int32_t> places;
  int32_t folded_place = kNoRow;
};

// Adds the samples of one profile.
class PageSide {
 public:
  // The baseline has no `listings`, and no lines either: the page shows the other's code.
  PageSide(PageTables& tables, PageGroups& groups, const ResolvedProfile& resolved,
           std::vector<int32_t> function_rows, const PageListings* listings,
           const PageFolding& folding)
      : tables_(tables),
        groups_(groups),
        resolved_(resolved),
        profile_(resolved.profile()),
        function_rows_(std::move(function_rows)),
        listings_(listings),
        folding_(folding),
        frame_places_(profile_.frames.size()),
        known_stacks_(profile_.stacks.size()) {}

  // Two recordings share no context and no moment, so the page has nothing to filter them by.
  void add_compared(const SidePairs& pairs) {
    pairs_ = &pairs;
    const int32_t always = tables_.periods({0, 1});
    for (const Count& count : profile_.counts) {
      const int32_t row = stack(count);
      tables_.counts.push_back({.side = listings_ ? 0 : 1,
                                .stack = row,
                                .charged = row,
                                .period = always,
                                .samples = count.samples,
                                .weight = count.weight});
    }
  }

  void add() {
    const Selection& selection = resolved_.selection();
    std::vector<int32_t> events(selection.info.metrics.size(), kNoRow);
    int32_t next_event = 0;
    for (const MetricId event : sampled_metrics(selection)) events[event] = next_event++;

    const auto context = [&](ContextId id) { return static_cast<int32_t>(id); };
    const Interval session = recorded_interval(selection);
    tables_.counts.reserve(tables_.counts.size() + profile_.counts.size());
    OwnCallers callers(profile_, resolved_.symbolizer());
    for (const Count& count : profile_.counts) {
      const int32_t row = stack(count);
      Count charged = count;
      charged.stack = charged_stack(selection, count, callers);
      tables_.counts.push_back({0, events[count.metric], context(count.context), row,
                                charged.stack == count.stack ? row : stack(charged),
                                period(count, session), count.samples,
                                selection.info.legacy ? count.samples : count.weight});
    }
    for (const Arc& arc : profile_.arcs) {
      tables_.arcs.emplace_back(events[arc.metric], context(arc.context),
                                function_rows_[resolved_.sites(arc.caller)[0].function],
                                function_rows_[resolved_.sites(arc.callee)[0].function],
                                arc.samples);
    }
  }

 private:
  struct KnownStack {
    ImageId application = ~ImageId{0};
    int32_t row = kNoRow;
  };

  int32_t period(const Count& count, Interval session) {
    const auto since_start = [&](uint64_t ns) {
      return (std::max(std::min(ns, session.end_ns), session.begin_ns) - session.begin_ns) /
             kMillisecondNs;
    };
    uint64_t begin = since_start(count.begin_ns);
    if (resolved_.selection().info.metrics[count.metric].combining == Combining::level) {
      // Two readings in one period would be added up.
      while (readings_.try_emplace(begin, count.begin_ns).first->second != count.begin_ns) ++begin;
      return tables_.periods({begin, begin + 1});
    }
    return tables_.periods(
        {begin, std::max(begin + 1, since_start(count.begin_ns + count.span_ns))});
  }

  int32_t stack(const Count& count) {
    if (folding_.keeps_stack(count.stack)) return kept_stack(count, count.stack);
    const Stack& leaf = profile_.stacks[count.stack];
    StackId caller = leaf.parent;
    while (!folding_.keeps_stack(caller)) caller = profile_.stacks[caller].parent;

    const bool keeps_leaf = folding_.keeps_function(resolved_.leaf_function(count));
    int32_t row = kept_stack(count, caller);
    if (caller != leaf.parent || !keeps_leaf) row = tables_.stack(row, folded_place());
    if (!keeps_leaf) return row;
    for (const int32_t place : places(leaf.frame)) row = tables_.stack(row, place);
    return row;
  }

  // It has a binary of its own, so that the lists of functions and binaries add up too.
  int32_t folded_place() {
    if (groups_.folded_place == kNoRow) {
      groups_.folded_place =
          tables_.places({static_cast<int32_t>(tables_.functions.size()), kNoRow, 0, kNoRow});
      tables_.functions.emplace_back(kFoldedName, tables_.binaries({kFoldedName, false}));
    }
    return groups_.folded_place;
  }

  // `id` is the count's stack, or that of one of its callers.
  int32_t kept_stack(const Count& count, StackId id) {
    const ImageId application = profile_.contexts[count.context].application;
    new_stacks_.clear();
    for (; !is_root(id) && known_stacks_[id].application != application;
         id = profile_.stacks[id].parent) {
      new_stacks_.push_back(id);
    }
    int32_t row = is_root(id) ? root(count, id == kTruncatedRoot) : known_stacks_[id].row;
    for (auto added = new_stacks_.rbegin(); added != new_stacks_.rend(); ++added) {
      for (const int32_t place : places(profile_.stacks[*added].frame)) {
        row = tables_.stack(row, place);
      }
      known_stacks_[*added] = {application, row};
    }
    return row;
  }

  int32_t root(const Count& count, bool truncated) {
    int32_t row = kNoRow;
    const auto descend = [&](std::string_view name) {
      const auto [entry, is_new] = groups_.places.try_emplace(std::string(name));
      if (is_new) {
        entry->second =
            tables_.places({static_cast<int32_t>(tables_.functions.size()), kNoRow, 0, kNoRow});
        tables_.functions.emplace_back(name, kNoRow);
      }
      row = tables_.stack(row, entry->second);
    };
    if (groups_.by_application) {
      const ImageId application = profile_.contexts[count.context].application;
      descend(pairs_ ? std::get<0>(tables_.functions[pairs_->of_application[application]])
                     : std::string(base_name(profile_.images[application].path)));
    }
    if (groups_.by_binary) {
      const int32_t function = function_rows_[resolved_.leaf_function(count)];
      const int32_t binary = std::get<1>(tables_.functions[function]);
      descend(base_name(std::get<0>(tables_.binaries.rows()[binary])));
    }
    if (truncated) descend(resolved_.name(kTruncatedFunction));
    return row;
  }

  // Frames that the page cannot tell apart share a place, which keeps the stacks few.
  const std::vector<int32_t>& places(FrameId frame) {
    std::vector<int32_t>& places = frame_places_[frame];
    if (!places.empty()) return places;
    for (const Site& site : resolved_.sites(frame)) {
      const SourceLine line = listings_ ? site.line : SourceLine();
      places.push_back(tables_.places({function_rows_[site.function], tables_.file(line),
                                       static_cast<int32_t>(line.line),
                                       instruction(site.function, profile_.frames[frame])}));
    }
    return places;
  }

  int32_t instruction(FunctionId function, const Frame& frame) const {
    if (!listings_ || !listings_->contains(function)) return kNoRow;
    const std::vector<Instruction>& code = listings_->at(function).instructions;
    const LinkAddress address =
        resolved_.symbolizer().image(frame.image).address_of(frame.lookup_offset());
    const auto found = std::partition_point(code.begin(), code.end(), [&](const Instruction& each) {
      return each.address + each.size <= address;
    });
    if (found == code.end() || address < found->address) return kNoRow;
    return static_cast<int32_t>(found - code.begin());
  }

  PageTables& tables_;
  PageGroups& groups_;
  const ResolvedProfile& resolved_;
  const Profile& profile_;
  std::vector<int32_t> function_rows_;
  const PageListings* listings_;
  const PageFolding& folding_;
  const SidePairs* pairs_ = nullptr;
  std::vector<std::vector<int32_t>> frame_places_;
  std::vector<KnownStack> known_stacks_;  // each as the latest application to have it
  std::vector<StackId> new_stacks_;
  absl::flat_hash_map<uint64_t, uint64_t> readings_;  // the time of each, by its millisecond
};

// Folding makes many counts alike, and sorted columns compress better.
void combine_page_counts(std::vector<PageCount>& counts) {
  const auto key = [](const PageCount& count) {
    return std::tie(count.side, count.event, count.context, count.stack, count.charged,
                    count.period);
  };
  std::ranges::sort(counts, {}, key);
  size_t kept = 0;
  for (const PageCount& count : counts) {
    if (kept > 0 && key(counts[kept - 1]) == key(count)) {
      counts[kept - 1].samples += count.samples;
      counts[kept - 1].weight += count.weight;
    } else {
      counts[kept++] = count;
    }
  }
  counts.resize(kept);
}

void drop_unused_names(PageTables& tables) {
  if (!tables.arcs.empty()) return;
  std::vector<bool> used(tables.functions.size());
  for (const auto& place : tables.places.rows()) used[place[0]] = true;
  for (size_t row = 0; row < used.size(); ++row) {
    if (used[row]) continue;
    std::get<0>(tables.functions[row]).clear();
    if (row < tables.short_names.size()) tables.short_names[row].clear();
  }
}

}  // namespace

PageTables build_page_tables(const Report& report, const Diff* diff, const PageListings& listings,
                             const PageFolding& folding,
                             const std::optional<PageFolding>& baseline_folding) {
  const ResolvedProfile& profile = report.profile;
  const ResolvedProfile* baseline = report.baseline;
  PageTables tables;
  PageGroups groups{.by_application = has_several_applications(profile.profile()) ||
                                      (baseline && has_several_applications(baseline->profile())),
                    .by_binary = !page_has_stacks(report)};

  if (diff != nullptr && baseline_folding) {
    add_page_pairs(tables, *diff);
    tables.short_names = short_pair_names(*diff, report.request.profile);
    const SidePairs& before = diff->functions.before;
    const SidePairs& after = diff->functions.after;
    tables.row_of_function.assign(after.of_function.begin(), after.of_function.end());
    PageSide(tables, groups, profile, tables.row_of_function, &listings, folding)
        .add_compared(after);
    PageSide(tables, groups, diff->before.profile,
             {before.of_function.begin(), before.of_function.end()}, nullptr, *baseline_folding)
        .add_compared(before);
  } else {
    for (FunctionId id = 0; id < profile.function_count(); ++id) {
      tables.row_of_function.push_back(static_cast<int32_t>(id));
      tables.functions.emplace_back(profile.full_name(id), add_page_binary(tables, profile, id));
      tables.short_names.push_back(profile.name(id));
    }
    PageSide(tables, groups, profile, tables.row_of_function, &listings, folding).add();
  }
  tables.stack_index = {};
  combine_page_counts(tables.counts);
  drop_unused_names(tables);
  return tables;
}

bool page_has_stacks(const Report& report) {
  return has_stacks(report.profile.profile()) ||
         (report.baseline && has_stacks(report.baseline->profile()));
}

}  // namespace op
