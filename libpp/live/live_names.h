#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "libpp/report/profile_request.h"
#include "libpp/symbolize/files/binary_finder.h"
#include "libpp/symbolize/image_symbolizer.h"

namespace op {

// Gives the binaries, functions and threads of a growing session numbers that last from one chunk
// to the next. A binary is read once, and stays open while it has samples.
class LiveNames {
 public:
  struct Routine {
    uint32_t binary = 0;
    std::string symbol;  // mangled
    Language language = Language::unknown;
    std::string label;  // as shown; see label()
  };
  // An address that was sampled, or a call.
  struct Place {
    uint32_t routine = 0;
    FileOffset offset;  // to look up
  };
  // A thread. With its tid merged it is a process, and with its pid too, a program.
  struct Task {
    uint32_t application = 0;  // a binary
    int32_t run = kMerged;
    int32_t pid = kMerged;
    int32_t tid = kMerged;
    uint32_t process = 0;  // these two are tasks, and may be this one
    uint32_t program = 0;
    std::string thread_name;
    uint64_t named_ns = 0;
  };

  // Numbers the rows of one chunk as they are asked for.
  class Chunk {
   public:
    Chunk(LiveNames& names, const Profile& chunk);
    Place place(FrameId frame);
    uint32_t task(const Count& count);

   private:
    uint32_t binary(ImageId image);

    LiveNames& names_;
    const Profile& chunk_;
    std::vector<uint32_t> binaries_, tasks_;
    std::vector<uint32_t> routines_;  // by frame
  };

  static constexpr uint32_t kCutCallers = 0;  // the routine "[truncated]"

  LiveNames(SearchPaths paths, Demangling demangling);

  const Image& image(uint32_t binary) const { return binaries_[binary].image; }
  const Routine& routine(uint32_t id) const { return routines_[id]; }
  const Task& task(uint32_t id) const { return tasks_[id]; }
  size_t routine_count() const { return routines_.size(); }
  size_t task_count() const { return tasks_.size(); }
  // Roughly in proportion to its memory.
  size_t size() const;

  const std::string& label(uint32_t routine);   // demangled and `printable`
  SourceLine saved_line_at(Place place) const;  // of generated or interpreted code
  ImageSymbolizer& symbolizer(uint32_t binary);
  // Frees the symbol tables that nothing has needed for a while. Numbers and names stay.
  void close_idle_binaries(uint64_t now_ns);
  // What reading it has shown to be wrong; nothing is read for this.
  std::vector<ImageProblem> problems(uint32_t binary) const;

 private:
  struct Binary {
    Image image;  // without saved symbols, since each chunk brings its own
    std::unique_ptr<BinaryFinder> finder;
    std::unique_ptr<ImageSymbolizer> symbolizer;
    uint64_t used_ns = 0;
  };

  uint32_t binary_like(const Image& image);
  uint32_t saved_routine(uint32_t binary, const SavedSymbol& symbol, FileOffset offset);
  uint32_t file_routine(uint32_t binary, FileOffset offset);
  uint32_t task_like(uint32_t application, int32_t run, int32_t pid, int32_t tid);

  SearchPaths paths_;
  Demangling demangling_;
  uint64_t now_ns_ = 0;  // as last told
  std::deque<Binary> binaries_;
  std::deque<Routine> routines_;
  std::vector<Task> tasks_;
  std::set<std::string, std::less<>> saved_files_;

  absl::flat_hash_map<uint64_t, uint32_t> binary_ids_;  // by image_key()
  absl::flat_hash_map<std::tuple<uint32_t, uint64_t, Function::Kind>, uint32_t> file_routines_;
  absl::flat_hash_map<std::tuple<uint32_t, uint64_t, std::string>, uint32_t> saved_routines_;
  absl::flat_hash_map<std::pair<uint32_t, uint64_t>, SourceLine> saved_lines_;  // by place
  absl::flat_hash_map<std::tuple<uint32_t, int32_t, int32_t, int32_t>, uint32_t> task_ids_;
};

}  // namespace op
