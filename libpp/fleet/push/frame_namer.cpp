#include "libpp/fleet/push/frame_namer.h"

#include <malloc.h>

#include <algorithm>

#include "libop/base/text.h"
#include "libpp/symbolize/demangle.h"

namespace op::fleet {
namespace {

constexpr uint64_t kRoomBytes = 44 << 20;  // for the whole process
constexpr uint64_t kIdleBatches = 15;      // after which a deleted binary's space is given back

uint64_t resident_bytes() {
  const std::vector<std::string> pages = split(try_read_file("/proc/self/statm").value_or(""), ' ');
  return pages.size() > 1 ? parse_number(pages[1]).value_or(0) * getpagesize() : 0;
}

}  // namespace

ImageSymbolizer& FrameNamer::open(const Image& image) {
  note_problems();
  const auto known = std::ranges::find(opened_, image, &Opened::image);
  if (known != opened_.end()) {
    opened_.splice(opened_.begin(), opened_, known);
  } else {
    make_room();
    opened_.emplace_front(image, paths_);
  }
  opened_.front().used_in = batch_;
  return opened_.front().symbolizer;
}

void FrameNamer::make_room() {
  while (!opened_.empty() && resident_bytes() > kRoomBytes) {
    opened_.pop_back();
    malloc_trim(0);
  }
}

void FrameNamer::rest() {
  note_problems();
  ++batch_;
  // Saved symbols differ from batch to batch.
  opened_.remove_if([&](const Opened& each) {
    return !each.image.symbols.empty() || batch_ - each.used_in > kIdleBatches;
  });
  malloc_trim(0);
  make_room();
}

void FrameNamer::note_problems() {
  if (opened_.empty()) return;
  for (ImageProblem& problem : opened_.front().symbolizer.problems()) {
    using Kind = ImageProblem::Kind;
    if (problem.kind == Kind::missing || problem.kind == Kind::changed ||
        problem.kind == Kind::damaged) {
      problems_.push_back(std::move(problem.message));
    }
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
