#include "libpp/fleet/pull/dictionary_reader.h"

#include <absl/container/flat_hash_set.h>

#include "libop/session/format/chunk_tables.h"
#include "libpp/fleet/store/stored_image.h"

namespace op::fleet {
namespace {

[[noreturn]] void fail_unsound(const Store& store, std::string_view what) {
  fail("{} holds {} that opfleet did not write", store.server().name(), what);
}

// Gives `take` each row that was asked for, once, after its ID. Returns the IDs without a row.
template <typename Take>
absl::flat_hash_set<uint64_t> take_rows(const Rows& rows, std::span<const uint64_t> ids,
                                        const Take& take) {
  absl::flat_hash_set<uint64_t> awaited(ids.begin(), ids.end());
  for (size_t index = 0; index < rows.size(); ++index) {
    Rows::Row row = rows[index];
    if (const uint64_t id = row.number(); awaited.erase(id) != 0) take(id, row);
  }
  return awaited;
}

}  // namespace

void DictionaryReader::ImageNames::add(ResolvedNames more) {
  const auto renumber = [&](ResolvedNames::Line& line) {
    const auto [entry, is_new] = files.try_emplace(more.files[line.file], names.files.size());
    if (is_new) names.files.push_back(entry->first);
    line.file = entry->second;
  };
  std::vector<uint32_t> numbers;
  for (ResolvedNames::Function& function : more.functions) {
    renumber(function.location);
    const auto [entry, is_new] = functions.try_emplace(
        std::tuple(function.name, function.bounds.empty() ? 0 : function.bounds.front(),
                   function.location.file, function.location.line),
        names.functions.size());
    if (is_new) names.functions.push_back(std::move(function));
    numbers.push_back(entry->second);
  }
  for (ResolvedNames::Place& place : more.places) {
    for (ResolvedNames::Level& level : place.chain) {
      level.function = numbers[level.function];
      renumber(level.location);
    }
    names.places.push_back(std::move(place));
  }
}

void DictionaryReader::want_context(uint64_t id) {
  if (contexts_.try_emplace(id).second) wanted_contexts_.push_back(id);
}

void DictionaryReader::want_callers(uint64_t id) {
  if (callers_.try_emplace(id).second) wanted_stacks_.push_back(id);
}

void DictionaryReader::want_frame(uint64_t id) {
  if (frames_.try_emplace(id).second) wanted_frames_.push_back(id);
}

void DictionaryReader::want_stack(uint64_t callers, uint64_t frame) {
  want_callers(callers);
  want_frame(frame);
}

ImageId DictionaryReader::add_image(const Image& image) {
  const ImageId id = images_.image(image);
  if (id == profile_.images.size()) {
    profile_.images.push_back(image);
    if (image.kind == ImageKind::anonymous)
      profile_.images.back().region = region_in_path(image.path);
  }
  profile_.images[id].is_interpreter |= image.is_interpreter;
  return id;
}

void DictionaryReader::fetch_contexts(uint32_t week) {
  const auto take = [&](uint64_t id, Rows::Row& row) {
    const auto small = [&] { return static_cast<int32_t>(row.number()); };
    Context context{add_image(read_image(row)), small(), small(), small(),
                    std::string(row.text()),    small()};
    const std::vector<std::string> tags = row.texts();
    const std::vector<std::string> values = row.texts();
    const std::vector<uint64_t> is_number = row.numbers();
    if (values.size() != tags.size() || is_number.size() != tags.size())
      fail_unsound(store_, "labels");
    for (size_t at = 0; at < tags.size(); ++at) {
      const std::optional<int64_t> number =
          is_number[at] != 0 ? parse_number<int64_t>(values[at]) : std::nullopt;
      context.labels.push_back({tags[at], number ? DimensionValue(*number) : values[at]});
    }
    contexts_[id] = std::move(context);
  };
  in_portions(std::exchange(wanted_contexts_, {}), [&](std::span<const uint64_t> ids) {
    const Rows rows = store_.look_up(kContexts, "nttNnnntnTTN",
                                     "id, application, unhex(build_id), identity, pid, tid, cpu, "
                                     "thread, run, tags, tag_values, tag_is_number",
                                     week, ids);
    for (const uint64_t id : take_rows(rows, ids, take)) {
      contexts_[id].application = add_image(marker_image(ImageKind::unknown));
      ++missing_;
    }
  });
}

std::vector<uint64_t> DictionaryReader::fetch_stacks(uint32_t week) {
  std::vector<uint64_t> fetched;
  const auto take = [&](uint64_t id, Rows::Row& row) {
    Callers callers{.parent = row.number(), .frames = row.numbers()};
    if (callers.frames.empty() || callers.frames.size() > kFramesPerStackRow)
      fail_unsound(store_, "a stack");
    want_callers(callers.parent);
    for (const uint64_t frame : callers.frames) want_frame(frame);
    callers_[id] = std::move(callers);
    fetched.push_back(id);
  };
  for (size_t depth = 0; !wanted_stacks_.empty(); depth += kFramesPerStackRow) {
    if (depth > kMaxStoredDepth) fail_unsound(store_, "a stack");
    in_portions(std::exchange(wanted_stacks_, {}), [&](std::span<const uint64_t> ids) {
      const Rows rows = store_.look_up(kStacks, "nnN", "id, parent, frame_ids", week, ids);
      missing_ += take_rows(rows, ids, take).size();
    });
  }
  return fetched;
}

void DictionaryReader::fetch_frames(uint32_t week) {
  const auto add = [&](uint64_t id, const Frame& frame) {
    frames_[id] = profile_.frames.size();
    profile_.frames.push_back(frame);
  };
  const auto take = [&](uint64_t id, Rows::Row& row) {
    const Frame frame{add_image(read_image(row)), FileOffset(row.number()), row.number() != 0};
    std::optional<ResolvedNames> names = decode_resolved_names(row.text());
    // A frame may name no other.
    if (!names || names->places.size() > 1 ||
        (!names->places.empty() && names->places[0].offset != frame.lookup_offset())) {
      fail_unsound(store_, "a frame");
    }
    if (!names->places.empty()) names_[frame.image].add(std::move(*names));
    add(id, frame);
  };
  in_portions(std::exchange(wanted_frames_, {}), [&](std::span<const uint64_t> ids) {
    const Rows rows = store_.look_up(
        kFrames, "nttNnnt",
        "id, image, unhex(build_id), identity, file_offset, is_return_address, names", week, ids,
        "ORDER BY quality DESC");
    for (const uint64_t id : take_rows(rows, ids, take)) {
      add(id, {.image = add_image(marker_image(ImageKind::unknown))});
      ++missing_;
    }
  });
}

void DictionaryReader::join_stack(uint64_t id) {
  std::vector<Callers*> chain;
  for (Callers* row = &callers_.at(id); !row->frames.empty(); row = &callers_.at(row->parent)) {
    if (chain.size() > kMaxStoredDepth) fail_unsound(store_, "a stack");
    chain.push_back(row);
  }
  for (; !chain.empty(); chain.pop_back()) {
    Callers& row = *chain.back();
    const Callers& parent = callers_.at(row.parent);
    row.stack = parent.stack;
    row.depth = parent.depth + row.frames.size();
    if (row.depth >= kMaxStoredDepth) fail_unsound(store_, "a stack");
    for (const uint64_t frame : std::exchange(row.frames, {})) {
      row.stack = stack_index_.find_or_add(profile_.stacks, {row.stack, frames_.at(frame)});
    }
  }
}

void DictionaryReader::fetch(uint32_t week) {
  fetch_contexts(week);
  const std::vector<uint64_t> stacks = fetch_stacks(week);
  fetch_frames(week);
  for (const uint64_t id : stacks) join_stack(id);
}

StackId DictionaryReader::stack(uint64_t callers, uint64_t frame) {
  return stack_index_.find_or_add(profile_.stacks, {callers_.at(callers).stack, frames_.at(frame)});
}

std::vector<std::pair<ImageId, ResolvedNames>> DictionaryReader::take_names() {
  std::vector<std::pair<ImageId, ResolvedNames>> all;
  for (auto& [image, each] : std::exchange(names_, {}))
    all.emplace_back(image, std::move(each.names));
  return all;
}

}  // namespace op::fleet
