#include "libpp/select/specification.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>
#include <utility>

#include "libop/base/error.h"
#include "libop/base/text.h"

namespace op {
namespace {

using TagReader = std::function<void(Specification&, const std::string& value)>;

// A backslash lets a name hold a comma.
std::vector<std::string> split_names(std::string_view list) {
  std::vector<std::string> names(1);
  for (size_t i = 0; i < list.size(); ++i) {
    if (list.substr(i, 2) == "\\,") {
      names.back() += list[++i];
    } else if (list[i] == ',') {
      names.emplace_back();
    } else {
      names.back() += list[i];
    }
  }
  std::erase(names, "");
  return names;
}

TagReader names_into(std::vector<std::string> Specification::*field) {
  return [field](Specification& specification, const std::string& value) {
    for (std::string& name : split_names(value)) (specification.*field).push_back(std::move(name));
  };
}

constexpr char kArchiveTag[] = "archive";
constexpr char kSessionDirTag[] = "session-dir";

TagReader one_place_into(std::string Specification::*field) {
  return [field](Specification& specification, const std::string& value) {
    std::string& place = specification.*field;
    std::error_code error;
    if (!place.empty() && place != value && !std::filesystem::equivalent(place, value, error)) {
      fail(
          "{} is named already, and a profile comes from one place. Compare two with {{ A }} "
          "{{ B }}, or add sessions up with session:PATH,PATH",
          printable(place));
    }
    place = value;
  };
}

// False if the list says "all".
template <typename Number>
bool append_numbers(const std::string& list, std::vector<Number>& numbers) {
  for (const std::string& item : split(list)) {
    if (item == "all") return false;
    const std::optional<uint64_t> number = parse_decimal_or_hex(item);
    if (number && *number <= uint64_t{std::numeric_limits<int64_t>::max()}) {
      numbers.emplace_back(static_cast<int64_t>(*number));
    } else if (const auto range = parse_range_list(item)) {
      for (const int64_t member : *range) numbers.emplace_back(member);
    } else {
      fail("\"{}\" is not a number", printable(item));
    }
  }
  return true;
}

TagReader numbers_into(Specification::Numbers Specification::*field) {
  return [field](Specification& specification, const std::string& value) {
    if (!append_numbers(value, specification.*field)) (specification.*field).clear();
  };
}

void read_values(const Dimension& dimension, const std::string& list, Specification& into) {
  std::vector<DimensionValue>& values = into.values[dimension.tag];
  if (dimension.field == nullptr && list != "all") {
    for (std::string& pattern : split_names(list)) values.emplace_back(std::move(pattern));
  } else if (!append_numbers(list, values)) {
    into.values.erase(dimension.tag);
  }
}

const std::map<std::string, TagReader>& tag_readers() {
  static const std::map<std::string, TagReader> readers = {
      {kArchiveTag, one_place_into(&Specification::archive)},
      {kSessionDirTag, one_place_into(&Specification::session_dir)},
      {"session", names_into(&Specification::sessions)},
      {"session-exclude", names_into(&Specification::excluded_sessions)},
      {"image", names_into(&Specification::applications)},
      {"image-exclude", names_into(&Specification::excluded_applications)},
      {"lib-image", names_into(&Specification::libraries)},
      {"lib-image-exclude", names_into(&Specification::excluded_libraries)},
      {"thread", names_into(&Specification::thread_names)},
      {"command", names_into(&Specification::commands)},
      {"event", names_into(&Specification::events)},
      {"count", numbers_into(&Specification::counts)},
      {"unit-mask", numbers_into(&Specification::unit_masks)},
      {"time",
       [](Specification& into, const std::string& value) { into.time = parse_time_range(value); }},
  };
  return readers;
}

// Empty for an unknown tag.
TagReader reader_of(const std::string& tag, const Dimensions& dimensions) {
  if (const auto own = tag_readers().find(tag); own != tag_readers().end()) return own->second;
  const Dimension* named = find_dimension(dimensions, tag);
  if (named == nullptr || named->tag != tag || !named->in_context()) return nullptr;
  return [named](Specification& into, const std::string& list) { read_values(*named, list, into); };
}

void read_word(const std::string& word, const Dimensions& dimensions,
               Specification& specification) {
  const size_t colon = word.find(':');
  const TagReader reader = reader_of(word.substr(0, colon), dimensions);
  if (colon == std::string::npos || !reader) {
    if (!word.empty()) specification.any_images.push_back(word);
    return;
  }
  try {
    const std::string value = word.substr(colon + 1);
    if (split(value).empty()) fail("nothing follows the colon");
    reader(specification, value);
  } catch (const Error& error) {
    fail("bad profile specification \"{}\": {}", printable(word), error.what());
  }
}

bool is_brace(const std::string& word) {
  return word == "{" || word == "}";
}

// A side's own place overrides the common one.
Arguments words_of_side(Arguments common, const Arguments& own) {
  for (const std::string tag : {kArchiveTag, kSessionDirTag}) {
    const auto has_tag = [&](const std::string& word) { return word.starts_with(tag + ':'); };
    if (std::ranges::any_of(own, has_tag)) std::erase_if(common, has_tag);
  }
  common.insert(common.end(), own.begin(), own.end());
  return common;
}

// Options may be abbreviated; "--se" is the shortest that means this one.
bool is_session_dir_option(std::string_view name) {
  return name.starts_with("--se") && std::string_view(kSessionDirTag).starts_with(name.substr(2));
}

}  // namespace

Specification parse_specification(const Arguments& words, const Dimensions& dimensions) {
  Specification specification;
  specification.words = words;
  for (const std::string& word : words) {
    if (is_brace(word)) fail("only opreport can compare two profiles with {{ }} {{ }}");
    read_word(word, dimensions, specification);
  }
  return specification;
}

Comparison parse_comparison(const Arguments& words) {
  Arguments common;
  std::vector<Arguments> halves;
  std::string braces;
  for (const std::string& word : words) {
    if (is_brace(word)) {
      braces += word;
      if (word == "{") halves.emplace_back();
    } else if (word.starts_with('{') || word.ends_with('}')) {
      fail("the brace in \"{}\" must stand alone: {{ A }} {{ B }}", printable(word));
    } else {
      (braces.ends_with('{') ? halves.back() : common).push_back(word);
    }
  }
  if (braces.empty()) return {parse_specification(common), std::nullopt};
  if (braces != "{}{}") fail("a comparison needs exactly two pairs of braces: {{ A }} {{ B }}");
  return {parse_specification(words_of_side(common, halves[1])),
          parse_specification(words_of_side(common, halves[0]))};
}

Arguments bind_options_to_sides(const Arguments& arguments, const Notify& notify) {
  Arguments words;
  bool is_inside = false;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    if (is_brace(*word)) is_inside = *word == "{";
    words.push_back(*word);
    if (!is_inside || !word->starts_with('-')) continue;
    const std::string name = word->substr(0, word->find('='));
    if (!is_session_dir_option(name)) {
      notify(fmt::format("warning: {} applies to both sides, although it stands in braces.",
                         printable(*word)));
    } else if (name != *word) {
      words.back() = fmt::format("{}:{}", kSessionDirTag, word->substr(name.size() + 1));
    } else if (word + 1 != arguments.end() && !is_brace(word[1])) {
      words.back() = fmt::format("{}:{}", kSessionDirTag, *++word);
    } else {
      fail("{} needs the name of a directory", name);
    }
  }
  return words;
}

std::vector<std::string> specification_tags(const Dimensions& dimensions) {
  std::vector<std::string> tags;
  for (const auto& entry : tag_readers()) tags.push_back(entry.first);
  for (const Dimension& each : dimensions) {
    if (each.in_context()) tags.push_back(each.tag);
  }
  std::sort(tags.begin(), tags.end());
  return tags;
}

void explain_declared_tags(Specification& specification, const Dimensions& dimensions) {
  for (const std::string& word : std::exchange(specification.any_images, {})) {
    read_word(word, dimensions, specification);
  }
}

}  // namespace op
