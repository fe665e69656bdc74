#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <forward_list>
#include <string>
#include <string_view>

#include "libop/elf/segments.h"
#include "libop/session/profile.h"
#include "libpp/symbolize/languages/language.h"

namespace op {

inline constexpr char kNoSymbols[] = "(no symbols)";
inline constexpr char kTruncatedName[] = "[truncated]";  // stands for the callers of a cut stack

// Each function is one object for as long as its Symbolizer lives, so its address is a key. A
// report may have a million, so the usual one takes no memory but its own and its name's.
struct Function {
  enum class Kind : uint8_t {
    symbol,
    unnamed,  // "fn_0x1a2b0": only its bounds are known
    inlined,  // all the inlined copies of one function in an image; it has no ranges
    rest,     // all of an image's code that is none of the above; it has no ranges
  };

  ImageId image = 0;
  Kind kind = Kind::symbol;
  Language language = Language::unknown;
  std::string name;                             // mangled
  std::forward_list<std::string> aliases;       // its other names, mangled
  LinkAddress address;                          // its entry
  uint64_t size = 0;                            // of the range that starts there
  absl::InlinedVector<AddressRange, 1> ranges;  // that range, then any parts such as NAME.cold
};

// `file` lasts as long as the Symbolizer. It is absolute if the compiler recorded its directory.
struct SourceLine {
  std::string_view file;
  uint32_t line = 0;

  bool known() const { return !file.empty(); }
  auto operator<=>(const SourceLine&) const = default;
};

// One level of an inline chain.
struct InlineFrame {
  const Function* function = nullptr;
  SourceLine location;  // inside `function`: the call to the next level, or the instruction itself
};

}  // namespace op
