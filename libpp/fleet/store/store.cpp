#include "libpp/fleet/store/store.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "libop/base/clock.h"
#include "libop/base/text.h"

namespace op::fleet {

uint32_t About::first_day() const {
  const auto today = static_cast<uint32_t>(wall_clock_ns() / kSecondNs / kDayS);
  return today - std::min(keep_days, today);
}

void require_plain_name(std::string_view name) {
  const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; };
  if (name.empty() || !std::ranges::all_of(name, is_plain)) {
    fail("\"{}\" is not a name of letters, digits, '_' and '-'", printable(name));
  }
}

Store::Store(Server& server, std::string database)
    : server_(server), database_(std::move(database)) {
  require_plain_name(database_);
}

std::string Store::name_of(const Table& table, std::string_view suffix) const {
  return fmt::format("`{}`.{}{}", database_, table.name, suffix);
}

std::optional<About> Store::find_about() const {
  const Rows rows = server_.select(
      "nntn", fmt::format("SELECT version, keep_days, cluster, changed_ns FROM {} ORDER BY version "
                          "DESC, changed_ns DESC LIMIT 1",
                          name_of(kAbout)));
  if (rows.size() == 0) return std::nullopt;
  Rows::Row row = rows[0];
  if (const uint64_t version = row.number(); version > kSchemaVersion) {
    fail(
        "the database {} of {} has schema version {}, and this release knows up to {}; use a "
        "newer oprofile-ng",
        database_, server_.name(), version, kSchemaVersion);
  }
  return About{static_cast<uint32_t>(row.number()), std::string(row.text()), row.number()};
}

About Store::about() const {
  const std::optional<About> found = find_about();
  if (!found)
    fail("the database {} of {} is not set up; run opfleet init", database_, server_.name());
  return *found;
}

void Store::insert(const Table& table, Rows& rows) const {
  if (rows.size() == 0) return;
  server_.execute({.sql = fmt::format("INSERT INTO {} FORMAT Native", name_of(table)),
                   .rows = std::exchange(rows, Rows(table.columns)).encode()});
}

Rows Store::look_up(const Table& table, std::string_view shape, std::string_view columns,
                    uint32_t week, std::span<const uint64_t> ids, std::string_view order) const {
  return server_.select(
      shape,
      fmt::format("SELECT {} FROM {} PREWHERE id IN ids WHERE week = toDate({}) {}", columns,
                  name_of(table), week, order),
      ids);
}

}  // namespace op::fleet
