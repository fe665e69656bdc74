#pragma once

#include <memory>
#include <vector>

#include "daemon/collect/processes/address_space.h"

// An interpreter keeps its frames on the heap, where no sample copies them. They belong to a sample
// only if they are read before its thread moves on, and seeing to that is up to the source.
namespace op {

struct InterpretedStack {
  struct Frame {
    std::shared_ptr<Binary> function;
    FileOffset place;
  };
  // The frames that one native call of the interpreter's loop is running.
  struct Run {
    size_t frames = 0;
    uint64_t anchor = 0;  // an address in that call's native frame; 0 if none is known
  };

  std::vector<Frame> frames;  // innermost first; none in a thread that runs only native code
  std::vector<Run> runs;      // likewise
  bool is_whole = true;
  const char* doubt = nullptr;  // the incident that left it without frames
  RuntimeAddress lock_start;
  RuntimeAddress lock_end;

  // Whether a thread that waits on this futex is waiting for its turn to interpret.
  bool is_global_lock(RuntimeAddress futex) const {
    return futex >= lock_start && futex < lock_end;
  }
};

// The interpreter in one process.
class Interpreter {
 public:
  virtual ~Interpreter() = default;

  virtual const Binary& binary() const = 0;
  // Whether this place in that binary is in the function that runs frames.
  virtual bool is_in_loop(FileOffset offset) const = 0;
  virtual std::shared_ptr<Interpreter> fork(int32_t child_pid) const = 0;
  virtual void forget_thread(int32_t tid) = 0;
};

// Finds interpreters, and reads their frames for as long as the collector holds them.
class Interpreters {
 public:
  virtual ~Interpreters() = default;

  // For the collecting thread. Null unless the process has just mapped one that can be read.
  virtual std::shared_ptr<Interpreter> recognize(int32_t pid, const Mapping& mapping) = 0;

  // The rest are for any thread.
  virtual bool any() const = 0;
  virtual bool has(int32_t pid) const = 0;
  // What the thread is running now; null if its process has no interpreter.
  virtual std::shared_ptr<const InterpretedStack> read(int32_t pid, int32_t tid) = 0;
};

}  // namespace op
