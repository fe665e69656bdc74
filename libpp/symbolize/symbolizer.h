#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "libop/session/profile.h"
#include "libpp/symbolize/demangle.h"
#include "libpp/symbolize/files/search_paths.h"
#include "libpp/symbolize/image_symbolizer.h"

namespace op {

// Each includes those before it.
enum class SymbolDetail { functions, lines, inline_chains };

// Names the frames of one profile. Use it from one thread. It reads only the images that it is
// asked about, and looks each frame up once.
class Symbolizer {
 public:
  // `profile` must outlive it. Throws if debuginfod is asked for and cannot be used.
  Symbolizer(const Profile& profile, SearchPaths paths, Demangling demangling = Demangling::normal);
  Symbolizer(const Symbolizer&) = delete;
  Symbolizer& operator=(const Symbolizer&) = delete;
  ~Symbolizer();

  // Looks these frames up now, several images side by side. Only speed depends on calling it.
  // Frames may repeat.
  void prepare(std::span<const FrameId> frames, SymbolDetail detail);

  // A return address gives the function and the line of its call.
  const Function& function(FrameId frame);
  SourceLine line(FrameId frame);
  const std::vector<InlineFrame>& inline_chain(FrameId frame);  // see inline_chain_at()
  LinkAddress address(FrameId frame);                           // of its offset, not one less

  // Demangled when first asked for. It is untrusted text.
  const std::string& name(const Function& function);
  SourceLine location(const Function& function);  // see location_of()
  // Makes location() instant for these, working on several images side by side.
  void prepare_locations(std::span<const Function* const> functions);

  ImageSymbolizer& image(ImageId image);
  // Of the work done so far on that image; reads nothing.
  std::vector<ImageProblem> problems(ImageId image) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace op
