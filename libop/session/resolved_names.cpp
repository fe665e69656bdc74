#include "libop/session/resolved_names.h"

#include <fmt/core.h>
#include <session.pb.h>

#include "libop/base/byte_reader.h"
#include "libop/base/checksum.h"
#include "libop/session/format/bounded_message.h"
#include "libop/session/format/envelope.h"
#include "libop/session/format/manifest.h"

namespace op {

std::string encode_resolved_names(const ResolvedNames& names) {
  stored::Names to;
  for (const std::string& file : names.files) to.add_files(file);
  for (const ResolvedNames::Function& function : names.functions) {
    stored::NamedFunction* entry = to.add_functions();
    entry->set_kind(function.kind);
    entry->set_language(function.language);
    entry->set_name(function.name);
    entry->mutable_bounds()->Add(function.bounds.begin(), function.bounds.end());
    entry->set_file(function.location.file);
    entry->set_line(function.location.line);
  }
  for (const ResolvedNames::Place& place : names.places) {
    stored::NamedPlace* entry = to.add_places();
    entry->set_offset(place.offset.value);
    entry->set_address(place.address.value);
    for (const auto& [function, location] : place.chain) {
      for (const uint32_t number : {function, location.file, location.line}) {
        entry->add_chain(number);
      }
    }
  }
  return to.SerializeAsString();
}

std::optional<ResolvedNames> decode_resolved_names(std::string_view payload) {
  const BoundedMessage<stored::Names> parsed(payload);
  if (parsed.get() == nullptr) return std::nullopt;
  const stored::Names& from = *parsed.get();
  ResolvedNames names{.files = {from.files().begin(), from.files().end()}};
  for (const stored::NamedFunction& entry : from.functions()) {
    if (entry.file() >= names.files.size() || entry.bounds_size() % 2 != 0) return std::nullopt;
    for (int start = 0; start < entry.bounds_size(); start += 2) {
      if (entry.bounds(start) > entry.bounds(start + 1)) return std::nullopt;
    }
    names.functions.push_back({entry.kind(),
                               entry.language(),
                               entry.name(),
                               {entry.bounds().begin(), entry.bounds().end()},
                               {entry.file(), entry.line()}});
  }
  for (const stored::NamedPlace& entry : from.places()) {
    if (entry.chain().empty() || entry.chain_size() % 3 != 0) return std::nullopt;
    ResolvedNames::Place place{FileOffset(entry.offset()), LinkAddress(entry.address()), {}};
    for (int at = 0; at < entry.chain_size(); at += 3) {
      if (entry.chain(at) >= names.functions.size() || entry.chain(at + 1) >= names.files.size()) {
        return std::nullopt;
      }
      place.chain.push_back({entry.chain(at), {entry.chain(at + 1), entry.chain(at + 2)}});
    }
    names.places.push_back(std::move(place));
  }
  return names;
}

std::string resolved_names_file(const Image& image) {
  return fmt::format("{:016x}", checksum(bytes_of(image.identity.mtime_s), image_key(image)));
}

std::optional<ResolvedNames> read_resolved_names(const Path& directory, const Image& image) {
  const std::optional<std::string> sealed = try_read_file(
      directory / kResolvedNamesFolder / resolved_names_file(image), kMaxPayloadBytes);
  const std::optional<Unsealed> unsealed = sealed ? unseal(*sealed, 0) : std::nullopt;
  return unsealed ? decode_resolved_names(unsealed->payload) : std::nullopt;
}

}  // namespace op
