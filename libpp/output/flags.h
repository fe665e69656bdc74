#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "libpp/output/report.h"

namespace op {

// A set of the options that only some formats and views can honour. Those that choose samples and
// names, such as -i and --demangle, apply to all.
using Flags = uint32_t;

namespace flag {
inline constexpr Flags kComparison = 1 << 0;  // { A } { B }
inline constexpr Flags kSymbols = 1 << 1;
inline constexpr Flags kCallGraph = 1 << 2;
inline constexpr Flags kDetails = 1 << 3;
inline constexpr Flags kInclusive = 1 << 4;
inline constexpr Flags kTree = 1 << 5;
inline constexpr Flags kInvertedTree = 1 << 6;
inline constexpr Flags kStats = 1 << 7;
inline constexpr Flags kInline = 1 << 8;
inline constexpr Flags kDebugInfo = 1 << 9;
inline constexpr Flags kAddress = 1 << 10;
inline constexpr Flags kAccumulated = 1 << 11;
inline constexpr Flags kGlobalPercent = 1 << 12;
inline constexpr Flags kLongNames = 1 << 13;
inline constexpr Flags kNoHeader = 1 << 14;
inline constexpr Flags kSort = 1 << 15;
inline constexpr Flags kReverse = 1 << 16;
inline constexpr Flags kThreshold = 1 << 17;
inline constexpr Flags kSource = 1 << 18;  // --no-source, --search-dirs and --base-dirs
inline constexpr Flags kLocks = 1 << 19;
inline constexpr Flags kBy = 1 << 20;
inline constexpr Flags kCollapse = 1 << 21;
inline constexpr Flags kOwnLines = 1 << 22;

// What these ask for is in any picture of whole stacks.
inline constexpr Flags kInStacks = kSymbols | kCallGraph | kInclusive | kInline | kOwnLines;
// And these in any format that has each address with its line and whole paths.
inline constexpr Flags kInAddresses = kDetails | kDebugInfo | kAddress | kLongNames;
}  // namespace flag

// All but kComparison, which the specification decides.
Flags flags_given(const ReportRequest& request);

// Those of `flags` that the request has, as they are typed: "--sort".
std::vector<std::string> flag_names(const ReportRequest& request, Flags flags);

}  // namespace op
