#include "libpp/symbolize/symbolizer.h"

#include <absl/container/node_hash_map.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "libop/base/program/process_limits.h"
#include "libpp/symbolize/files/binary_finder.h"

namespace op {
namespace {

// Runs `job` on each item. One thread takes all the items of an image; the largest go first.
template <typename Item, typename Job>
void run_side_by_side(std::vector<std::vector<Item>> by_image, const Job& job) {
  constexpr size_t kMaxThreads = 8;
  std::erase_if(by_image, [](const auto& items) { return items.empty(); });
  std::sort(by_image.begin(), by_image.end(),
            [](const auto& a, const auto& b) { return a.size() > b.size(); });
  const size_t count = by_image.size();
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t index = next++; index < count; index = next++) {
      for (const Item& item : by_image[index]) job(item);
    }
  };
  const size_t threads =
      std::min({count, kMaxThreads, size_t{std::thread::hardware_concurrency()}});
  std::vector<std::future<void>> helpers;
  for (size_t started = 1; started < threads; ++started) {
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, work));
  }
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace

// The threads of prepare() take an image each, so they touch different elements of these tables.
struct Symbolizer::State {
  State(const Profile& profile, SearchPaths paths, Demangling demangling)
      : profile(profile),
        finder(std::move(paths)),
        demangling(demangling),
        images(profile.images.size()),
        functions(profile.frames.size()) {}

  // A report may add frames of its own.
  void make_room(SymbolDetail detail) {
    functions.resize(profile.frames.size());
    if (detail >= SymbolDetail::lines) lines.resize(profile.frames.size());
    if (detail >= SymbolDetail::inline_chains) chains.resize(profile.frames.size());
  }

  const Profile& profile;
  BinaryFinder finder;
  Demangling demangling;
  std::vector<std::unique_ptr<ImageSymbolizer>> images;
  std::vector<const Function*> functions;
  std::vector<std::optional<SourceLine>> lines;
  std::vector<std::vector<InlineFrame>> chains;
  absl::node_hash_map<const Function*, std::string> names;
  absl::node_hash_map<const Function*, SourceLine> locations;
};

Symbolizer::Symbolizer(const Profile& profile, SearchPaths paths, Demangling demangling)
    : state_(std::make_unique<State>(profile, std::move(paths), demangling)) {
  raise_descriptor_limit();  // each image keeps its files open
}

Symbolizer::~Symbolizer() = default;

void Symbolizer::prepare(std::span<const FrameId> frames, SymbolDetail detail) {
  state_->make_room(detail);
  std::vector<std::vector<FrameId>> groups(state_->images.size());
  std::vector<bool> seen(state_->functions.size());
  for (const FrameId frame : frames) {
    if (!seen[frame]) groups[state_->profile.frames[frame].image].push_back(frame);
    seen[frame] = true;
  }
  run_side_by_side(std::move(groups), [&](FrameId frame) {
    function(frame);
    if (detail >= SymbolDetail::lines) line(frame);
    if (detail >= SymbolDetail::inline_chains) inline_chain(frame);
  });
}

void Symbolizer::prepare_locations(std::span<const Function* const> functions) {
  std::vector<std::vector<const Function*>> groups(state_->images.size());
  for (const Function* function : functions) {
    if (state_->locations.try_emplace(function).second) groups[function->image].push_back(function);
  }
  run_side_by_side(std::move(groups), [&](const Function* function) {
    state_->locations.at(function) = image(function->image).location_of(*function);
  });
}

const Function& Symbolizer::function(FrameId frame) {
  if (frame >= state_->functions.size()) state_->make_room(SymbolDetail::functions);
  const Function*& known = state_->functions[frame];
  if (known == nullptr) {
    const Frame& place = state_->profile.frames[frame];
    known = &image(place.image).function_at(place.lookup_offset());
  }
  return *known;
}

SourceLine Symbolizer::line(FrameId frame) {
  if (frame >= state_->lines.size()) state_->make_room(SymbolDetail::lines);
  std::optional<SourceLine>& known = state_->lines[frame];
  if (!known) {
    const Frame& place = state_->profile.frames[frame];
    known = image(place.image).line_at(place.lookup_offset());
  }
  return *known;
}

const std::vector<InlineFrame>& Symbolizer::inline_chain(FrameId frame) {
  if (frame >= state_->chains.size()) state_->make_room(SymbolDetail::inline_chains);
  std::vector<InlineFrame>& known = state_->chains[frame];
  if (known.empty()) {
    const Frame& place = state_->profile.frames[frame];
    known = image(place.image).inline_chain_at(place.lookup_offset());
  }
  return known;
}

LinkAddress Symbolizer::address(FrameId frame) {
  const Frame& place = state_->profile.frames[frame];
  // A return address may lie just past the end of its symbol or segment.
  return image(place.image).address_of(place.lookup_offset()) +
         (place.offset - place.lookup_offset());
}

const std::string& Symbolizer::name(const Function& function) {
  if (const auto known = state_->names.find(&function); known != state_->names.end()) {
    return known->second;
  }
  std::string name = demangle(function.name, state_->demangling, function.language);
  if (name == function.name) return function.name;
  return state_->names[&function] = std::move(name);
}

SourceLine Symbolizer::location(const Function& function) {
  const auto [known, is_new] = state_->locations.try_emplace(&function);
  if (is_new) known->second = image(function.image).location_of(function);
  return known->second;
}

ImageSymbolizer& Symbolizer::image(ImageId image) {
  std::unique_ptr<ImageSymbolizer>& known = state_->images[image];
  if (!known) {
    known = std::make_unique<ImageSymbolizer>(image, state_->profile.images[image], state_->finder);
  }
  return *known;
}

std::vector<ImageProblem> Symbolizer::problems(ImageId image) const {
  const std::unique_ptr<ImageSymbolizer>& known = state_->images[image];
  return known ? known->problems() : std::vector<ImageProblem>();
}

}  // namespace op
