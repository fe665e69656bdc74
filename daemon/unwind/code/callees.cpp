#include "daemon/unwind/code/callees.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>
#include <vector>

namespace op {
namespace {

constexpr unsigned kCalleeSteps = 8192;
constexpr size_t kMaxKnownCallees = 1 << 16;

bool is_import_that_never_returns(std::string_view name) {
  constexpr std::array<std::string_view, 12> kNames = {
      "abort", "exit", "_exit", "_Exit", "quick_exit",     "pthread_exit",
      "err",   "errx", "verr",  "verrx", "_Unwind_Resume", "_ZSt9terminatev"};
  constexpr std::array<std::string_view, 10> kParts = {
      "__assert_",   "_chk_fail",     "longjmp",    "__libc_start_main",     "__throw_",
      "__cxa_throw", "__cxa_rethrow", "__cxa_bad_", "__cxa_call_unexpected", "__fortify_fail"};
  return std::find(kNames.begin(), kNames.end(), name) != kNames.end() ||
         std::any_of(kParts.begin(), kParts.end(),
                     [&](std::string_view part) { return name.find(part) != name.npos; });
}

}  // namespace

bool Callees::may_return(LinkAddress call) {
  const Instruction instruction = code_.instruction_at(call);
  if (may_return_.size() > kMaxKnownCallees) may_return_.clear();
  steps_left_ = kCalleeSteps;
  return instruction.flow != Flow::call || may_return_from(target_of(instruction, call), 0);
}

bool Callees::may_return_from(LinkAddress entry, unsigned depth) {
  constexpr unsigned kMaxDepth = 8;
  if (const auto known = may_return_.find(entry); known != may_return_.end()) return known->second;
  if (const std::optional<std::string> name = code_.import_at(entry)) {
    return may_return_[entry] = !is_import_that_never_returns(*name);
  }
  if (depth == kMaxDepth) return true;
  may_return_[entry] = true;  // to a call of itself
  const bool answer = finds_way_out(entry, depth);
  may_return_[entry] = answer;
  // A function that merely met the end of another's steps gets a second chance.
  if (steps_left_ == 0 && depth > 0) may_return_.erase(entry);
  return answer;
}

// Calls are put off, since most functions have a way out that makes none.
bool Callees::finds_way_out(LinkAddress entry, unsigned depth) {
  absl::flat_hash_set<LinkAddress> seen;
  std::vector<LinkAddress> pending = {entry};
  std::vector<LinkAddress> calls;
  while (!pending.empty() || !calls.empty()) {
    const bool was_put_off = pending.empty();
    std::vector<LinkAddress>& source = was_put_off ? calls : pending;
    const LinkAddress address = source.back();
    source.pop_back();
    if (!was_put_off && !seen.insert(address).second) continue;
    if (steps_left_ == 0 || code_.bytes_at(address).empty()) return true;
    --steps_left_;
    const Instruction instruction = code_.instruction_at(address);
    const Flow flow = instruction.flow;
    const LinkAddress next = address + instruction.size;
    const LinkAddress target = target_of(instruction, address);
    if (flow == Flow::leave || flow == Flow::indirect_jump || flow == Flow::table_jump) return true;
    if (flow == Flow::branch || flow == Flow::jump) pending.push_back(target);
    if (!instruction.is_call()) {
      if (instruction.falls_through()) pending.push_back(next);
    } else if (!was_put_off) {
      calls.push_back(address);
    } else if (!code_.ends_piece(next) &&
               (flow != Flow::call || may_return_from(target, depth + 1))) {
      pending.push_back(next);
    }
  }
  return false;
}

bool Callees::is_self_contained(LinkAddress call) {
  const Instruction instruction = code_.instruction_at(call);
  if (instruction.flow != Flow::call) return false;
  if (is_self_contained_.size() > kMaxKnownCallees) is_self_contained_.clear();
  const auto [known, is_new] = is_self_contained_.try_emplace(target_of(instruction, call));
  if (is_new) known->second = finds_nothing_hidden(known->first);
  return known->second;
}

bool Callees::finds_nothing_hidden(LinkAddress entry) {
  absl::flat_hash_set<LinkAddress> seen;
  for (std::vector<LinkAddress> pending = {entry}; !pending.empty();) {
    const LinkAddress address = pending.back();
    pending.pop_back();
    if (!seen.insert(address).second) continue;
    const Instruction instruction = code_.instruction_at(address);
    const Flow flow = instruction.flow;
    if (seen.size() > kCalleeSteps || flow == Flow::indirect_call || flow == Flow::table_jump ||
        flow == Flow::system_call || flow == Flow::stop || code_.import_at(address)) {
      return false;
    }
    if (flow == Flow::branch || flow == Flow::jump || flow == Flow::call) {
      pending.push_back(target_of(instruction, address));
    }
    if (instruction.falls_through()) pending.push_back(address + instruction.size);
  }
  return true;
}

}  // namespace op
