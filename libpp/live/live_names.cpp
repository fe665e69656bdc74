#include "libpp/live/live_names.h"

#include "libop/base/clock.h"
#include "libop/base/program/process_limits.h"
#include "libop/base/text.h"
#include "libop/session/format/manifest.h"
#include "libop/session/image_traits.h"
#include "libpp/symbolize/saved_code.h"

namespace op {
namespace {

constexpr uint32_t kUnnumbered = UINT32_MAX;

}  // namespace

LiveNames::Chunk::Chunk(LiveNames& names, const Profile& chunk)
    : names_(names),
      chunk_(chunk),
      binaries_(chunk.images.size(), kUnnumbered),
      tasks_(chunk.contexts.size(), kUnnumbered),
      routines_(chunk.frames.size(), kUnnumbered) {}

uint32_t LiveNames::Chunk::binary(ImageId image) {
  if (binaries_[image] == kUnnumbered) binaries_[image] = names_.binary_like(chunk_.images[image]);
  return binaries_[image];
}

LiveNames::Place LiveNames::Chunk::place(FrameId frame) {
  const FileOffset offset = chunk_.frames[frame].lookup_offset();
  uint32_t& routine = routines_[frame];
  if (routine == kUnnumbered) {
    const ImageId image = chunk_.frames[frame].image;
    const SavedSymbol* saved = find_saved_symbol(chunk_.images[image], offset);
    routine = saved != nullptr ? names_.saved_routine(binary(image), *saved, offset)
                               : names_.file_routine(binary(image), offset);
  }
  return {routine, offset};
}

uint32_t LiveNames::Chunk::task(const Count& count) {
  const Context& context = chunk_.contexts[count.context];
  uint32_t& id = tasks_[count.context];
  if (id == kUnnumbered) {
    id = names_.task_like(binary(context.application), context.run, context.pid, context.tid);
  }
  Task& task = names_.tasks_[id];
  if (count.begin_ns >= task.named_ns && !context.thread_name.empty()) {
    task.named_ns = count.begin_ns;
    if (task.thread_name != context.thread_name) task.thread_name = context.thread_name;
  }
  return id;
}

LiveNames::LiveNames(SearchPaths paths, Demangling demangling)
    : paths_(std::move(paths)), demangling_(demangling) {
  routines_.push_back({.binary = binary_like({.kind = ImageKind::unknown, .path = kTruncatedName}),
                       .symbol = kTruncatedName});
  raise_descriptor_limit();  // each binary keeps its files open
}

size_t LiveNames::size() const {
  constexpr size_t kNamesPerBinary = 250;
  return saved_lines_.size() + routines_.size() + tasks_.size() +
         kNamesPerBinary * binaries_.size();
}

SourceLine LiveNames::saved_line_at(Place place) const {
  const auto found = saved_lines_.find({place.routine, place.offset.value});
  return found == saved_lines_.end() ? SourceLine() : found->second;
}

const std::string& LiveNames::label(uint32_t routine) {
  Routine& named = routines_[routine];
  if (named.label.empty()) {
    named.label = printable(demangle(named.symbol, demangling_, named.language));
  }
  return named.label;
}

ImageSymbolizer& LiveNames::symbolizer(uint32_t binary) {
  Binary& known = binaries_[binary];
  known.used_ns = now_ns_;
  if (!known.symbolizer) {
    // A finder knows only the copies that the session held when it was made.
    known.finder = std::make_unique<BinaryFinder>(paths_);
    known.symbolizer = std::make_unique<ImageSymbolizer>(binary, known.image, *known.finder);
  }
  return *known.symbolizer;
}

void LiveNames::close_idle_binaries(uint64_t now_ns) {
  constexpr uint64_t kIdleNs = 30 * kSecondNs;
  // By the previous time, so that a pause in the looking does not close what is busy.
  const uint64_t previous_ns = std::exchange(now_ns_, now_ns);
  for (Binary& binary : binaries_) {
    if (binary.used_ns == 0) binary.used_ns = now_ns;
    if (binary.used_ns + kIdleNs > previous_ns) continue;
    binary.symbolizer.reset();
    binary.finder.reset();
  }
}

std::vector<ImageProblem> LiveNames::problems(uint32_t binary) const {
  const Binary& known = binaries_[binary];
  return known.symbolizer ? known.symbolizer->problems() : std::vector<ImageProblem>();
}

uint32_t LiveNames::binary_like(const Image& image) {
  const auto [entry, is_new] = binary_ids_.try_emplace(image_key(image), binaries_.size());
  if (is_new) binaries_.push_back({{image.kind, image.path, image.identity, {}, image.region}});
  return entry->second;
}

uint32_t LiveNames::saved_routine(uint32_t binary, const SavedSymbol& symbol, FileOffset offset) {
  // A script may have many a <lambda>, but a JIT compiles one function many times.
  const uint64_t first_line = traits_of(image(binary)).is_script ? symbol.address.value : 0;
  const auto [routine, is_new] =
      saved_routines_.try_emplace({binary, first_line, symbol.name}, routines_.size());
  if (is_new) routines_.push_back({.binary = binary, .symbol = symbol.name});
  if (const SourceLine line = saved_line(image(binary), symbol, offset - symbol.offset);
      line.known()) {
    saved_lines_[{routine->second, offset.value}] = {*saved_files_.emplace(line.file).first,
                                                     line.line};
  }
  return routine->second;
}

uint32_t LiveNames::file_routine(uint32_t binary, FileOffset offset) {
  const Function& function = symbolizer(binary).function_at(offset);
  const auto [routine, is_new] =
      file_routines_.try_emplace({binary, function.address.value, function.kind}, routines_.size());
  if (is_new) routines_.push_back({binary, function.name, function.language});
  return routine->second;
}

uint32_t LiveNames::task_like(uint32_t application, int32_t run, int32_t pid, int32_t tid) {
  if (pid == kMerged) run = tid = kMerged;
  if (const auto known = task_ids_.find({application, run, pid, tid}); known != task_ids_.end()) {
    return known->second;
  }
  const uint32_t program =
      pid == kMerged ? kUnnumbered : task_like(application, kMerged, kMerged, kMerged);
  const uint32_t process = tid == kMerged ? kUnnumbered : task_like(application, run, pid, kMerged);
  const auto id = static_cast<uint32_t>(tasks_.size());
  tasks_.push_back({application, run, pid, tid, std::min(process, id), std::min(program, id)});
  return task_ids_[{application, run, pid, tid}] = id;
}

}  // namespace op
