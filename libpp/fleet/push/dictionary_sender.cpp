#include "libpp/fleet/push/dictionary_sender.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>

#include "libop/base/byte_reader.h"
#include "libop/base/checksum.h"
#include "libpp/fleet/store/stored_image.h"

namespace op::fleet {
namespace {

constexpr size_t kMostKnownIds = 400'000;
constexpr size_t kBytesPerInsert = 2 << 20;

// These hashes are stored, so how they are made can never change.
uint64_t mix(uint64_t hash, uint64_t number) {
  return checksum(bytes_of(number), hash);
}

uint64_t hash_of_image(const Image& image) {
  uint64_t hash = checksum(image.identity.build_id, checksum(image.path));
  for (const uint64_t number : identity_column(image)) hash = mix(hash, number);
  return hash;
}

bool has_no_build(const Image& image) {
  return image.identity.build_id.empty() && image.identity.size == 0;
}

// The offsets of a JIT's code mean nothing in another process, but its names do. Those of a script
// follow from its names already.
bool goes_by_name(const Image& image) {
  return !image.symbols.empty() && has_no_build(image) && !traits_of(image).is_script;
}

// As the fleet knows it: equal on two hosts only if equal offsets are the same code.
Image fleet_image(const Image& image, const std::string& host) {
  Image shared{.kind = image.kind,
               .path = image.path,
               .identity = image.identity,
               .is_interpreter = image.is_interpreter};
  const ImageTraits& traits = traits_of(image);
  if (goes_by_name(image)) {
    shared.identity = {};
    if (!traits.name_across_runs.empty()) shared.path = traits.name_across_runs;
  } else if (has_no_build(image) && names_a_file(image)) {
    shared.identity.content_hash = checksum(host);
  }
  return shared;
}

// Gives the frame a made-up offset, and its function an address, that follow from their names.
FileOffset move_to_name(NamedFrame& frame) {
  if (frame.names.places.empty()) return {};
  ResolvedNames::Function& function = frame.names.functions.front();
  const uint64_t hash = checksum(function.name);
  const uint64_t address = hash >> 16;
  function.bounds = {address, address + 1};
  ResolvedNames::Place& place = frame.names.places.front();
  place.address = LinkAddress(address);
  return place.offset = FileOffset(mix(checksum(frame.file, hash), frame.line) >> 1);
}

struct LabelColumns {
  std::vector<std::string> tags, values;
  std::vector<uint64_t> is_number;

  explicit LabelColumns(const Context& context) {
    for (const Label& label : context.labels) {
      if (label.value.index() == 0) continue;
      tags.push_back(label.tag);
      values.push_back(Dimension().show(label.value));
      is_number.push_back(std::holds_alternative<int64_t>(label.value) ? 1 : 0);
    }
  }
};

}  // namespace

class DictionarySender::Job {
 public:
  Job(DictionarySender& sender, const Batch& batch)
      : sender_(sender),
        batch_(batch),
        profile_(batch.profile),
        frames_of_(profile_.images.size()) {
    for (const Image& image : profile_.images) {
      images_.push_back(fleet_image(image, sender.host_));
      image_hashes_.push_back(hash_of_image(images_.back()));
    }
    for (FrameId id = 0; id < profile_.frames.size(); ++id) {
      frames_of_[profile_.frames[id].image].push_back(id);
    }
  }

  FleetIds run() && {
    identify_frames();
    identify_stacks_and_contexts();
    send_frames();
    send_stacks();
    send_contexts();
    return std::move(ids_);
  }

 private:
  // By ID, the quality that the server has, or kAbsent.
  using Inquiry = absl::flat_hash_map<uint64_t, int>;
  static constexpr int kAbsent = -1;

  // With the frame as the fleet knows it.
  std::pair<Frame, NamedFrame> named(ImageSymbolizer& symbolizer, Frame frame) const {
    NamedFrame name = name_frame(symbolizer, frame.lookup_offset());
    const Image& image = profile_.images[frame.image];
    if (goes_by_name(image)) frame = {frame.image, move_to_name(name)};
    return {frame, std::move(name)};
  }

  void identify_frames() {
    ids_.frames.resize(profile_.frames.size());
    for (ImageId image = 0; image < images_.size(); ++image) {
      const Image& own = profile_.images[image];
      ImageSymbolizer* symbolizer = goes_by_name(own) ? &sender_.namer_.open(own) : nullptr;
      for (const FrameId id : frames_of_[image]) {
        Frame frame = profile_.frames[id];
        if (symbolizer != nullptr) frame = named(*symbolizer, frame).first;
        ids_.frames[id] =
            mix(image_hashes_[image] + (frame.is_return_address ? 1 : 0), frame.offset.value);
      }
    }
  }

  void identify_stacks_and_contexts() {
    for (const Stack& stack : profile_.stacks) {
      ids_.stacks.push_back(mix(ids_.callers_of(stack), ids_.frames[stack.frame]));
      depths_.push_back(is_root(stack.parent) ? 1 : depths_[stack.parent] + 1);
    }
    for (const Context& context : profile_.contexts) {
      const std::array numbers = {context.pid, context.tid, context.cpu, context.run};
      uint64_t hash = checksum(bytes_of(numbers), image_hashes_[context.application]);
      hash = checksum(context.thread_name, hash);
      const LabelColumns labels(context);
      for (size_t at = 0; at < labels.tags.size(); ++at) {
        hash = checksum(labels.values[at], checksum(labels.tags[at], hash + labels.is_number[at]));
      }
      ids_.contexts.push_back(hash);
    }
  }

  // Of those that are not known to be there.
  Inquiry ask_about(const Table& table, const std::vector<uint64_t>& ids) const {
    Inquiry inquiry;
    std::vector<uint64_t> asked;
    for (const uint64_t id : ids) {
      if (!sender_.known_.contains(id) && inquiry.emplace(id, kAbsent).second) asked.push_back(id);
    }
    const std::string columns = fmt::format("id, {}", table.version.empty() ? "0" : table.version);
    in_portions(asked, [&](std::span<const uint64_t> some) {
      const Rows rows = sender_.store_.look_up(table, "nn", columns, sender_.week_, some);
      for (size_t index = 0; index < rows.size(); ++index) {
        Rows::Row row = rows[index];
        const auto found = inquiry.find(row.number());
        if (found != inquiry.end())
          found->second = std::max<int>(found->second, row.number() & 0xff);
      }
    });
    return inquiry;
  }

  // True only once for an ID.
  static bool claim(Inquiry& inquiry, uint64_t id, Quality quality = Quality::nameless) {
    const auto found = inquiry.find(id);
    if (found == inquiry.end() || found->second >= static_cast<int>(quality)) return false;
    found->second = static_cast<int>(quality);
    return true;
  }

  void send_if_many(const Table& table, Rows& rows) const {
    if (rows.data_bytes() > kBytesPerInsert) sender_.store_.insert(table, rows);
  }

  void finish(const Table& table, Rows& rows, const Inquiry& inquiry) const {
    sender_.store_.insert(table, rows);
    for (const auto& entry : inquiry) sender_.known_.insert(entry.first);
  }

  void send_frames() {
    Inquiry inquiry = ask_about(kFrames, ids_.frames);
    Rows rows(kFrames.columns);
    for (ImageId image = 0; image < images_.size(); ++image) {
      ImageSymbolizer* symbolizer = nullptr;
      for (const FrameId id : frames_of_[image]) {
        const auto asked = inquiry.find(ids_.frames[id]);
        if (asked == inquiry.end() || asked->second >= static_cast<int>(Quality::with_line))
          continue;
        if (symbolizer == nullptr) symbolizer = &sender_.namer_.open(profile_.images[image]);
        const auto [frame, name] = named(*symbolizer, profile_.frames[id]);
        if (!claim(inquiry, ids_.frames[id], name.quality)) continue;
        const Image& shared = images_[image];
        rows.add(sender_.week_, ids_.frames[id], static_cast<uint64_t>(name.quality), shared.path,
                 to_hex(shared.identity.build_id), identity_column(shared), frame.offset.value,
                 uint64_t{frame.is_return_address}, name.symbol, name.file, name.line,
                 encode_resolved_names(name.names));
        send_if_many(kFrames, rows);
      }
    }
    finish(kFrames, rows, inquiry);
  }

  // The stacks that need a row: the callers of counts, and where deeper ones are cut.
  std::vector<StackId> stacks_to_store() const {
    std::vector<bool> is_stored(profile_.stacks.size());
    for (const std::vector<Count>& counts : batch_.counts) {
      for (const Count& count : counts) {
        const StackId callers = profile_.stacks[count.stack].parent;
        if (!is_root(callers)) is_stored[callers] = true;
      }
    }
    std::vector<StackId> stored;
    for (StackId id = 0; id < is_stored.size(); ++id) {
      if (is_stored[id] || depths_[id] % kFramesPerStackRow == 0) stored.push_back(id);
    }
    return stored;
  }

  void send_stacks() {
    const std::vector<StackId> stored = stacks_to_store();
    std::vector<uint64_t> stored_ids;
    for (const StackId id : stored) stored_ids.push_back(ids_.stacks[id]);
    Inquiry inquiry = ask_about(kStacks, stored_ids);
    Rows rows(kStacks.columns);
    for (const StackId id : stored) {
      if (!claim(inquiry, ids_.stacks[id])) continue;
      std::vector<uint64_t> frames((depths_[id] - 1) % kFramesPerStackRow + 1);
      Stack level{.parent = id};
      for (size_t at = frames.size(); at-- > 0;) {
        level = profile_.stacks[level.parent];
        frames[at] = ids_.frames[level.frame];
      }
      rows.add(sender_.week_, ids_.stacks[id], ids_.callers_of(level), frames);
      send_if_many(kStacks, rows);
    }
    finish(kStacks, rows, inquiry);
  }

  void send_contexts() {
    Inquiry inquiry = ask_about(kContexts, ids_.contexts);
    Rows rows(kContexts.columns);
    for (ContextId id = 0; id < profile_.contexts.size(); ++id) {
      if (!claim(inquiry, ids_.contexts[id])) continue;
      const Context& context = profile_.contexts[id];
      const Image& application = images_[context.application];
      const LabelColumns labels(context);
      rows.add(sender_.week_, ids_.contexts[id], application.path,
               to_hex(application.identity.build_id), identity_column(application), context.pid,
               context.tid, context.cpu, context.run, context.thread_name, labels.tags,
               labels.values, labels.is_number);
      send_if_many(kContexts, rows);
    }
    finish(kContexts, rows, inquiry);
  }

  DictionarySender& sender_;
  const Batch& batch_;
  const Profile& profile_;
  std::vector<std::vector<FrameId>> frames_of_;  // by image
  std::vector<Image> images_;
  std::vector<uint64_t> image_hashes_;
  std::vector<uint32_t> depths_;
  FleetIds ids_;
};

FleetIds DictionarySender::send(const Batch& batch, uint32_t week) {
  if (std::exchange(week_, week) != week || known_.size() > kMostKnownIds) forget();
  return Job(*this, batch).run();
}

}  // namespace op::fleet
