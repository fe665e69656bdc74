#pragma once

#include <string>

#include "libpp/fleet/store/schema.h"
#include "libpp/fleet/store/server.h"

namespace op::fleet {

// What `opfleet init` settled.
struct About {
  uint32_t keep_days = 0;
  std::string cluster;
  uint64_t changed_ns = 0;

  // The oldest that is still kept.
  uint32_t first_day() const;
};

// Throws unless `name` is fit to stand in SQL as that of a database or a cluster.
void require_plain_name(std::string_view name);

// The fleet's database on a server.
class Store {
 public:
  // `server` must outlive it.
  Store(Server& server, std::string database);

  Server& server() const { return server_; }
  const std::string& database() const { return database_; }
  // For SQL.
  std::string name_of(const Table& table, std::string_view suffix = "") const;

  // Nothing before `init` has finished. It asks every shard, and throws for a newer schema.
  std::optional<About> find_about() const;
  About about() const;

  // Sends the rows, and leaves none.
  void insert(const Table& table, Rows& rows) const;
  // `columns` of the rows of a week that have one of `ids`. A row may come more than once.
  Rows look_up(const Table& table, std::string_view shape, std::string_view columns, uint32_t week,
               std::span<const uint64_t> ids, std::string_view order = "") const;

 private:
  Server& server_;
  std::string database_;
};

// So that the reply to look_up() stays within the limits.
inline constexpr size_t kIdsPerLookUp = 20'000;

template <typename Visit>
void in_portions(std::span<const uint64_t> ids, const Visit& visit) {
  for (size_t at = 0; at < ids.size(); at += kIdsPerLookUp) {
    visit(ids.subspan(at, std::min(kIdsPerLookUp, ids.size() - at)));
  }
}

}  // namespace op::fleet
