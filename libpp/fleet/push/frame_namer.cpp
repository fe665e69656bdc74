#include "libpp/fleet/push/frame_namer.h"

#include <malloc.h>
#include <sys/stat.h>

#include <algorithm>

#include "libop/base/text.h"
#include "libpp/symbolize/demangle.h"

namespace op::fleet {
namespace {

constexpr uint64_t kIdleBatches = 15;  // after which a deleted binary's space is given back
// A process past this size gives them up sooner.
constexpr uint64_t kModestBytes = 44 << 20;
constexpr uint64_t kIdleBatchesIfLarge = 3;

uint64_t resident_bytes() {
  const std::vector<std::string> pages = split(try_read_file("/proc/self/statm").value_or(""), ' ');
  return pages.size() > 1 ? parse_number(pages[1]).value_or(0) * getpagesize() : 0;
}

}  // namespace

FrameNamer::FileStamp FrameNamer::stamp_of(ImageSymbolizer& symbolizer) {
  struct stat status {};
  if (const ElfFile* binary = symbolizer.binary()) fstat(binary->fd(), &status);
  return {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

ImageSymbolizer& FrameNamer::open(const Image& image) {
  note_problems();
  drop_saved_symbols();
  // A binary is read bit by bit, and `cp` puts a new release into the very same file.
  opened_.remove_if(
      [&](Opened& each) { return each.image == image && each.stamp != stamp_of(each.symbolizer); });
  const auto known = std::ranges::find(opened_, image, &Opened::image);
  if (known != opened_.end()) {
    opened_.splice(opened_.begin(), opened_, known);
  } else {
    if (image.symbols.empty()) make_room();
    opened_.emplace_front(image, paths_);
  }
  opened_.front().used_in = batch_;
  return opened_.front().symbolizer;
}

// They differ from batch to batch, so their image is not worth the place of a binary.
void FrameNamer::drop_saved_symbols() {
  if (!opened_.empty() && !opened_.front().image.symbols.empty()) opened_.pop_front();
}

// Each batch goes through the same binaries. If they do not all fit, giving up the oldest would
// have every one read again; giving up the latest spares the others.
void FrameNamer::make_room() {
  while (!opened_.empty()) {
    const bool has_idle = batch_ - opened_.back().used_in > kIdleBatchesIfLarge;
    if (resident_bytes() <= (has_idle ? std::min(kModestBytes, room_bytes_) : room_bytes_)) return;
    opened_.erase(has_idle ? std::prev(opened_.end()) : opened_.begin());
    malloc_trim(0);
  }
}

void FrameNamer::rest() {
  note_problems();
  drop_saved_symbols();
  ++batch_;
  opened_.remove_if([&](const Opened& each) { return batch_ - each.used_in > kIdleBatches; });
  malloc_trim(0);
  make_room();
}

void FrameNamer::note_problems() {
  if (opened_.empty()) return;
  for (ImageProblem& problem : opened_.front().symbolizer.problems()) {
    if (problem.is_unusable_binary()) problems_.push_back(std::move(problem.message));
  }
}

std::vector<std::string> FrameNamer::take_problems() {
  return std::exchange(problems_, {});
}

NamedFrame name_frame(ImageSymbolizer& image, FileOffset offset) {
  const std::vector<InlineFrame> chain = image.inline_chain_at(offset);
  const Function& outer = *chain.front().function;
  const SourceLine line = chain.back().location;
  NamedFrame frame{.symbol = demangle(outer.name, Demangling::normal, outer.language),
                   .file = std::string(line.file),
                   .line = line.line};
  if (outer.kind == Function::Kind::rest) return frame;
  if (outer.kind == Function::Kind::symbol) {
    frame.quality = line.known() ? Quality::with_line : Quality::named;
  }

  ResolvedNames& names = frame.names;
  const auto numbered = [&](SourceLine source) {
    const auto index = std::ranges::find(names.files, source.file) - names.files.begin();
    if (index == std::ssize(names.files)) names.files.emplace_back(source.file);
    return ResolvedNames::Line{static_cast<uint32_t>(index), source.line};
  };
  ResolvedNames::Place place{offset, image.address_of(offset), {}};
  for (const auto& [function, location] : chain) {
    ResolvedNames::Function named{.kind = static_cast<uint32_t>(function->kind),
                                  .language = static_cast<uint32_t>(function->language),
                                  .name = function->name,
                                  .location = numbered(image.location_of(*function))};
    for (const AddressRange& range : function->ranges) {
      named.bounds.insert(named.bounds.end(), {range.start.value, range.end.value});
    }
    place.chain.push_back({static_cast<uint32_t>(names.functions.size()), numbered(location)});
    names.functions.push_back(std::move(named));
  }
  names.places.push_back(std::move(place));
  return frame;
}

}  // namespace op::fleet
