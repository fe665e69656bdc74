#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "daemon/unwind/code/instruction.h"
#include "libpp/symbolize/image_symbolizer.h"

namespace op {

// The instructions of one function, for choosing those that get probes.
class FunctionCode {
 public:
  struct Step {
    LinkAddress address;
    Instruction instruction;
    bool takes_probe = true;  // a uprobe there would fire once, and change nothing

    LinkAddress end() const { return address + instruction.size; }
    // Of a direct jump or branch.
    std::optional<LinkAddress> target() const;
  };

  FunctionCode(ImageSymbolizer& image, const Function& function, Architecture architecture,
               bool is_go);

  // The instruction that runs once for each call, before the stack has changed. Null if there is
  // none that takes a probe.
  const Step* entry() const { return entry_; }
  // Whether the function also jumps there itself, so that a turn of that loop looks like a call.
  bool loops_to_entry() const;
  // One for each line of each basic block. None if the code could not all be decoded.
  std::vector<const Step*> line_steps() const;

 private:
  void decode(const AddressRange& range);
  const Step* step_at(LinkAddress address) const;
  bool leads_back_to_start(LinkAddress address) const;
  const Step* after_stack_check() const;
  const Step* first_to_take_probe(const Step* step) const;

  ImageSymbolizer& image_;
  const Function& function_;
  const Architecture architecture_;
  std::map<LinkAddress, Step> steps_;
  std::set<LinkAddress> targets_;
  bool is_whole_ = true;
  const Step* start_ = nullptr;  // of what a call runs only once
  const Step* entry_ = nullptr;
};

}  // namespace op
