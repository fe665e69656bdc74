#pragma once

#include <absl/container/btree_map.h>

#include <vector>

#include "libop/session/metric.h"
#include "libop/session/profile.h"
#include "libpp/fleet/store/schema.h"

// Exactly once, without any record of what was sent. The session and the server each say how much
// they hold of every stretch of time. Where the session has more, its whole stretch replaces the
// server's. Compaction moves samples only within a wider stretch, which is then compared as one.
namespace op::fleet {

struct StretchKey {
  MetricId metric = 0;
  uint32_t begin_s = 0;

  auto operator<=>(const StretchKey&) const = default;
};

struct Holding {
  uint32_t span_s = kMinuteS;  // one of kSpansS, and it divides the beginning
  uint64_t samples = 0;
  uint64_t named = 0;   // those not in anonymous code, which a JIT's files may name later
  uint64_t counts = 0;  // rows in the session; only to size the work

  void add(const Holding& other);
  bool has_more_than(const Holding& other) const;
  // It only grows, so a request that reaches the server late cannot undo a newer one.
  uint64_t revision() const;
};

// Stretches may lie inside one another.
using Holdings = absl::btree_map<StretchKey, Holding>;

struct Stretch {
  StretchKey key;
  Holding held;

  uint64_t end_s() const { return uint64_t{key.begin_s} + held.span_s; }
};

// The stretch of one count, which holds nothing yet.
Stretch stretch_of(const Count& count, const Metric& metric);

// Those of which the session has more, by time and then metric. None lies inside another.
std::vector<Stretch> missing_stretches(const Holdings& session, const Holdings& server);

Holding held_within(const Holdings& holdings, const Stretch& stretch);
// Does to `holdings` what sending the stretch does to the server.
void replace_stretch(Holdings& holdings, const Stretch& stretch);

}  // namespace op::fleet
