#pragma once

#include <cstdint>

namespace op {

// How a view wants the stacks of waits and allocations to end. Those of other metrics never change.
enum class Ending : uint8_t {
  as_recorded,
  examined,        // the same, but read with all the callers and labels that the others need
  own_caller,      // in the program's own code: for tables of functions and lines
  state,           // in a frame such as [blocked: lock]: for views of whole stacks
  coloured_state,  // the same, and each state has classes of its own
};

}  // namespace op
