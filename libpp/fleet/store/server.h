#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "libop/base/error.h"
#include "libpp/fleet/store/rows.h"

namespace op::fleet {

// A failure that may pass by itself, unlike a refused login or a missing table.
class Outage : public Error {
 public:
  using Error::Error;
};

struct Statement {
  std::string sql;
  std::string rows;                              // for an INSERT, in the Native format
  std::optional<std::span<const uint64_t>> ids;  // a table that the SQL may call `ids`
};

struct Reply {
  long status = 0;  // HTTP's
  std::string body;
  std::string transport_error;  // why the body may not be whole
};

// ClickHouse's HTTP interface. One thread uses it at a time.
class Server {
 public:
  virtual ~Server() = default;

  // Its address, for messages.
  virtual std::string name() const = 0;
  virtual Reply send(const Statement& statement) = 0;
  // Text from the server with any password taken out.
  virtual std::string without_secrets(std::string text) const = 0;

  // Both throw Error, or Outage. `shape` is as for Rows::parse().
  void execute(const Statement& statement);
  Rows select(std::string_view shape, const std::string& sql,
              std::optional<std::span<const uint64_t>> ids = std::nullopt);

 private:
  [[noreturn]] void refuse(const Reply& reply) const;
};

// A string for SQL. All but letters and digits are escaped, so no text can end it.
std::string sql_literal(std::string_view text);

}  // namespace op::fleet
