// An input is tried as an envelope, and as the manifest or chunk that one holds.
#include "libop/base/byte_reader.h"
#include "libop/base/checksum.h"
#include "libop/session/format/chunk_decoder.h"
#include "libop/session/format/chunk_encoder.h"
#include "libop/session/format/envelope.h"
#include "libop/session/format/manifest.h"
#include "libop/session/profile_builder.h"
#include "tests/fuzz/targets/targets.h"

namespace op::fuzz {
namespace {

constexpr size_t kChunkEvents = 2;

// A fuzzer cannot guess a checksum.
std::string with_true_checksum(std::string_view input) {
  auto header = ByteReader(input).read<EnvelopeHeader>();
  header.frame_bytes = static_cast<uint32_t>(input.size() - sizeof header);
  std::string sealed(input);
  sealed.replace(0, sizeof header, bytes_of(header));
  header.checksum = checksum(sealed.substr(offsetof(EnvelopeHeader, version)));
  return sealed.replace(0, sizeof header, bytes_of(header));
}

bool parse_manifest(std::string_view payload) {
  const std::optional<Manifest> manifest = decode_manifest(payload);
  if (!manifest) return false;
  format_ledger(manifest->info.ledger());
  const std::optional<Manifest> again = decode_manifest(encode_manifest(*manifest));
  require(again && again->info.runs == manifest->info.runs, "a manifest can be written again");
  return !manifest->files.empty();
}

bool parse_chunk(std::string_view payload) {
  const std::optional<Profile> chunk = decode_chunk(payload, kChunkEvents);
  if (!chunk) return false;
  ProfileBuilder twice;
  twice.add(*chunk);
  twice.add(*chunk);
  twice.combine();
  require(total_samples(twice.profile()) == 2 * total_samples(*chunk), "joined chunks add up");
  require_storable(twice.profile(), kChunkEvents);
  return !chunk->counts.empty();
}

bool parse_stored(std::string_view input) {
  std::optional<Unsealed> unsealed = unseal(input, 0);
  if (!unsealed && envelope_size(input) != 0) unsealed = unseal(with_true_checksum(input), 0);
  const std::string_view payload = unsealed ? unsealed->payload : input;
  const bool is_manifest = parse_manifest(payload);
  return parse_chunk(payload) || is_manifest;
}

Inputs stored_seeds() {
  const Ledger ledger{5, 3, {{"lost", 2}}, {{"cut", 1}}, {{"odd", 4}}};
  const std::string manifest = encode_manifest(
      {.session_id = 7,
       .files = {{"app.1.samples", 9, 1, {{100, 5, 3}}}},
       .info = {.machine = {"x86-64/hammer", "AMD64", "model", 2400.5, 8, "x86_64"},
                .metrics = {{"CPU_CLOCK", "time", 1000, 99}},
                .runs = {{.recorder = "operf", .command = {"-g"}, .ledger = ledger}}}});
  const SavedSymbol code{FileOffset(16), 32, "hot", RuntimeAddress(9), "\x90", {{2, 7, "a.js"}}};
  const Profile profile{
      .images = {{.path = "/app", .identity = {"id"}}, {ImageKind::jit, "7.jo", {}, {code}}},
      .frames = {{0, FileOffset(64), true}, {1, FileOffset(20)}},
      .stacks = {{kStackRoot, 0}, {0, 1}, {kTruncatedRoot, 1}},
      .contexts = {{0, 7, 8, 1, "worker"}},
      .counts = {{0, 1, 0, 1000, 10, 3, 3001}, {1, 2, 0, 1010, 10, 1, 5}}};
  std::span<const Count> counts = profile.counts;
  const std::string chunk = ChunkEncoder(profile).encode_some(counts);
  return {manifest, chunk, seal(manifest, 0), seal(chunk, 0)};
}

}  // namespace

const Target kSampleFile{"sample_file", parse_stored, stored_seeds};

void require_storable(const Profile& profile, size_t event_count) {
  ChunkEncoder encoder(profile);
  uint64_t samples = 0;
  for (std::span<const Count> counts = profile.counts; !counts.empty();) {
    const std::optional<Profile> chunk = decode_chunk(encoder.encode_some(counts), event_count);
    require(chunk.has_value(), "what is written can be read");
    samples += total_samples(*chunk);
  }
  require(samples == total_samples(profile), "storing loses no sample");
}

}  // namespace op::fuzz
