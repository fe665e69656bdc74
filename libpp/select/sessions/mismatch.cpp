#include "libpp/select/sessions/mismatch.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <functional>
#include <set>

#include "libop/base/text.h"
#include "libop/session/metrics/heap_metrics.h"
#include "libop/session/metrics/waiting.h"
#include "libpp/select/image_patterns.h"
#include "libpp/select/sample_filter.h"
#include "libpp/select/task_names.h"

namespace op {
namespace {

constexpr char kTooStrict[] = "error: no sample files found: profile specification too strict ?";
constexpr char kTagEnds[] = ":=";

using ValueOf = std::function<std::string(const Count&)>;

// Most samples first.
std::vector<std::string> held_values(const Selection& whole, const std::vector<ValueOf>& readers) {
  absl::flat_hash_map<std::string, uint64_t> samples;
  for (const Count& count : whole.profile.counts) {
    for (const ValueOf& value_of : readers) samples[value_of(count)] += count.samples;
  }
  samples.erase("");
  std::vector<std::string> values;
  for (const auto& entry : samples) values.push_back(entry.first);
  std::sort(values.begin(), values.end(), [&](const std::string& a, const std::string& b) {
    return std::tie(samples.at(b), a) < std::tie(samples.at(a), b);
  });
  return values;
}

std::vector<ValueOf> readers_for_tag(const Selection& whole, std::string_view tag) {
  const auto event = [&whole](const Count& count) -> const Metric& {
    return whole.info.metrics[count.metric];
  };
  const auto name = [&whole](ImageId id) {
    return std::string(image_name(whole.profile.images[id], false));
  };
  const ValueOf application = [&whole, name](const Count& count) {
    return name(whole.charged_application(count));
  };
  const ValueOf library = [&whole, name](const Count& count) {
    return name(whole.leaf_image(count));
  };
  if (tag == "event") return {[event](const Count& count) { return event(count).name; }};
  if (tag == "count") {
    return {[event](const Count& count) { return std::to_string(event(count).count); }};
  }
  if (tag == "unit-mask") {
    return {[event](const Count& count) { return std::to_string(event(count).unit_mask); }};
  }
  if (tag == "thread") {
    return {
        [&whole](const Count& count) { return whole.profile.contexts[count.context].thread_name; }};
  }
  if (tag == "command") {
    return {[&whole, known = ProcessCommands(whole.info, whole.profile)](const Count& count) {
      const Context& context = whole.profile.contexts[count.context];
      const Image& program = whole.profile.images[context.application];
      return std::string(base_name(known.of(context.run, context.pid, program).front()));
    }};
  }
  if (const Dimension* named = find_dimension(whole.dimensions, tag);
      named && named->in_context()) {
    return {[&whole, named](const Count& count) {
      const DimensionValue value = named->value_in(whole.profile.contexts[count.context]);
      return value.index() == 0 ? std::string() : named->show(value);
    }};
  }
  if (tag == "image" || tag == "image-exclude") return {application};
  if (tag == "lib-image" || tag == "lib-image-exclude") return {library};
  return {application, library};
}

std::string describe_holdings(const Selection& whole, const std::string& tag,
                              const std::string& value) {
  if (tag == "time") {
    const Interval span = recorded_interval(whole);
    if (span.end_ns == 0) return "this session did not record times";
    return fmt::format("the session runs from {} to {}", format_local_time(span.begin_ns),
                       format_local_time(span.end_ns));
  }
  std::vector<std::string> values = held_values(whole, readers_for_tag(whole, tag));
  if (values.empty()) return fmt::format("this session did not record each sample's {}", tag);
  std::string guess;
  if (const auto name = nearest(value, values); name && *name != value && !parse_number(value)) {
    guess = fmt::format(" (did you mean {}?)", printable(*name));
  }
  constexpr size_t kMostShown = 10;
  if (values.size() > kMostShown) {
    values[kMostShown] = fmt::format("and {} more", values.size() - kMostShown);
    values.resize(kMostShown + 1);
  }
  return fmt::format("the session holds {}{}", printable(absl::StrJoin(values, ", ")), guess);
}

bool names_an_image(const Selection& whole, const std::string& word) {
  const std::vector<bool> named = match_images(whole.profile.images, {word});
  return std::find(named.begin(), named.end(), true) != named.end();
}

bool selects_anything(const Selection& whole, const std::string& word, SelectOptions options) {
  options.exclude_dependent = false;
  const SampleFilter filter(whole, parse_specification({word}, whole.dimensions), options);
  const std::vector<Count>& counts = whole.profile.counts;
  return std::any_of(counts.begin(), counts.end(),
                     [&](const Count& count) { return filter.keeps(count); });
}

// The option of operf that records a dimension; empty unless it takes one.
std::string_view option_that_records(std::string_view tag) {
  if (tag == heap::kAllocator) return "--heap";
  const Dimensions of_waits = waiting_dimensions();
  return find_dimension(of_waits, tag) != nullptr ? "--wall" : "";
}

// A session may have a dimension for some of its metrics only. Empty if that is not the cause.
std::string dimension_that_events_lack(const Selection& whole) {
  for (const auto& [tag, values] : whole.specification.values) {
    const Dimension& dimension = *find_dimension(whole.dimensions, tag);
    std::set<std::string> events;
    bool is_recorded = false;
    for (const Count& count : whole.profile.counts) {
      const Metric& metric = whole.info.metrics[count.metric];
      if (!selects_metric(whole.specification, metric)) continue;
      events.insert(metric.name);
      is_recorded |= dimension.value_in(whole.profile.contexts[count.context]).index() != 0;
    }
    if (is_recorded || events.empty()) continue;
    return fmt::format("\nThe session did not record the {0} of {1}; leave out {0}:.",
                       printable(tag), printable(absl::StrJoin(events, ", ")));
  }
  return "";
}

}  // namespace

bool looks_like_a_tag(std::string_view word) {
  return word.find_first_of(kTagEnds) != word.npos;
}

void refuse_misspelt_tags(const Selection& whole) {
  for (const std::string& word : whole.specification.any_images) {
    if (!looks_like_a_tag(word)) continue;
    const size_t end = word.find_first_of(kTagEnds);
    const std::string_view option = option_that_records(word.substr(0, end));
    if (!option.empty() && word[end] == ':' && !names_an_image(whole, word)) {
      throw Error(fmt::format("{}\n\"{}\" needs a session that was recorded with operf {}",
                              kTooStrict, printable(word), option))
          .verbatim();
    }
    const std::optional<std::string> tag =
        nearest(word.substr(0, end), specification_tags(whole.dimensions));
    if (!tag || names_an_image(whole, word)) continue;
    const std::string value = word.substr(end + 1);
    const bool is_a_place = *tag == "archive" || tag->starts_with("session");
    throw Error(
        fmt::format("{}\n\"{}\" is neither an image nor a tag; did you mean {}:{}?{}", kTooStrict,
                    printable(word), *tag, printable(value),
                    is_a_place ? "" : " For that, " + describe_holdings(whole, *tag, value)))
        .verbatim();
  }
}

std::vector<std::string> warn_of_unknown_images(const Selection& whole) {
  const Specification& wanted = whole.specification;
  std::vector<std::string> warnings;
  for (const auto& [tag, patterns] : {std::pair("", &wanted.any_images),
                                      {"image", &wanted.applications},
                                      {"lib-image", &wanted.libraries}}) {
    if (patterns->size() < 2) continue;
    std::vector<std::string> unknown = *patterns;
    std::erase_if(unknown, [&](const std::string& word) { return names_an_image(whole, word); });
    if (unknown.empty() || unknown.size() == patterns->size()) continue;
    const std::string others =
        unknown.size() > 1 ? fmt::format(", nor do {} more names", unknown.size() - 1) : "";
    warnings.push_back(fmt::format("warning: \"{}\" selects no samples{}; {}",
                                   printable(unknown[0]), others,
                                   describe_holdings(whole, tag, unknown[0])));
  }
  return warnings;
}

void fail_too_strict(const Selection& whole, const SelectOptions& options) {
  const std::vector<std::string> tags = specification_tags(whole.dimensions);
  std::string reasons;
  for (const std::string& word : whole.specification.words) {
    if (selects_anything(whole, word, options)) continue;
    const size_t colon = word.find(':');
    const bool tagged = colon != word.npos &&
                        std::find(tags.begin(), tags.end(), word.substr(0, colon)) != tags.end();
    reasons +=
        fmt::format("\n\"{}\" selects no samples; {}", printable(word),
                    tagged ? describe_holdings(whole, word.substr(0, colon), word.substr(colon + 1))
                           : describe_holdings(whole, "", word));
  }
  if (reasons.empty()) reasons = dimension_that_events_lack(whole);
  if (reasons.empty()) {
    reasons = options.exclude_dependent
                  ? "\nNo sample fits all of it and --exclude-dependent too."
                  : "\nEach word selects samples, but no sample fits all of them.";
  }
  throw Error(kTooStrict + reasons).verbatim();
}

}  // namespace op
