#include "libop/elf/section_contents.h"

#include <elf.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include <algorithm>
#include <future>
#include <span>

#include "libop/base/handle.h"
#include "libop/elf/field_reader.h"
#include "libop/elf/relocations.h"
#include "libop/elf/section_file_layout.h"

namespace op {
namespace {

enum class Codec : uint32_t { none = 0, zlib = 1, zstd = 2 };  // as ELFCOMPRESS_*

// How a section is stored.
struct Packing {
  Codec codec = Codec::none;
  uint64_t header_bytes = 0;
  uint64_t plain_bytes = 0;
};

Packing packing_of(const ElfFile& file, const Section& section) {
  const std::string header = file.read(section.offset, sizeof(Elf64_Chdr));
  if ((section.flags & SHF_COMPRESSED) != 0) {
    FieldReader reader(header, file.is_big_endian());
    const auto codec = static_cast<Codec>(reader.number(4));
    if (!file.is_64_bit()) return {codec, sizeof(Elf32_Chdr), reader.number(4)};
    reader.skip(4);
    return {codec, sizeof(Elf64_Chdr), reader.number(8)};
  }
  if (section.name.starts_with(".zdebug") && header.starts_with("ZLIB")) {
    return {Codec::zlib, 12, FieldReader(std::string_view(header).substr(4), true).number(8)};
  }
  return {Codec::none, 0, std::min(section.size, file.size())};
}

bool unpack(const ElfFile& file, const Section& section, const Packing& packing,
            std::span<char> out) {
  // Nothing compresses to much more than it was, so this also bounds what a header can claim.
  const uint64_t stored = std::min(section.size - packing.header_bytes, 2 * out.size() + 1024);
  if (packing.codec == Codec::none) return file.read_into(section.offset, out) == out.size();
  const std::string in = file.read(section.offset + packing.header_bytes, stored);
  if (packing.codec == Codec::zstd) {
    return ZSTD_decompress(out.data(), out.size(), in.data(), in.size()) == out.size();
  }
  // Inflating is the largest cost of a report by line, and libdeflate is much quicker than zlib.
  const Handle<libdeflate_decompressor, libdeflate_free_decompressor> inflater(
      libdeflate_alloc_decompressor());
  return packing.codec == Codec::zlib && inflater &&
         libdeflate_zlib_decompress(inflater.get(), in.data(), in.size(), out.data(), out.size(),
                                    nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace

const Section* find_debug_section(const ElfFile& file, std::string_view name) {
  for (const char* prefix : {".debug_", ".zdebug_"}) {
    // A .dwo file has a section of the same name for each type unit; the code's unit is last.
    const std::string full_name = prefix + std::string(name);
    for (auto at = file.sections().rbegin(); at != file.sections().rend(); ++at) {
      if (at->name == full_name && at->has_contents()) return &*at;
    }
  }
  return nullptr;
}

std::string section_contents(const ElfFile& file, const Section& section, uint64_t limit) {
  const Packing packing = packing_of(file, section);
  if (!section.has_contents() || packing.plain_bytes > limit) return {};
  std::string bytes(packing.plain_bytes, '\0');
  if (!unpack(file, section, packing, bytes)) bytes.clear();
  return bytes;
}

std::unique_ptr<ElfFile> extract_debug_sections(const ElfFile& file,
                                                const std::vector<std::string_view>& names,
                                                uint64_t limit) {
  struct Job {
    const Section* section;
    Packing packing;
    uint64_t offset;
  };
  SectionFileLayout layout(file);
  std::vector<Job> jobs;
  for (const std::string_view name : names) {
    const Section* section = find_debug_section(file, name);
    if (section == nullptr) continue;
    const Packing packing = packing_of(file, *section);
    if (packing.plain_bytes > limit) return nullptr;
    limit -= packing.plain_bytes;
    jobs.push_back(
        {section, packing, layout.add(".debug_" + std::string(name), packing.plain_bytes)});
  }
  if (jobs.empty()) return nullptr;

  std::string bytes = layout.finish();
  const auto place = [&](const Job& job) {
    return std::span(bytes).subspan(job.offset, job.packing.plain_bytes);
  };
  constexpr uint64_t kWorthAThreadBytes = 1 << 20;
  std::vector<std::future<bool>> results;
  for (const Job& job : jobs) {
    const bool large = jobs.size() > 1 && job.packing.plain_bytes > kWorthAThreadBytes;
    results.push_back(
        std::async(large ? std::launch::async | std::launch::deferred : std::launch::deferred,
                   [&] { return unpack(file, *job.section, job.packing, place(job)); }));
  }
  bool sound = true;
  for (std::future<bool>& result : results) sound = result.get() && sound;
  if (!sound) return nullptr;
  for (const Job& job : jobs) {
    if (file.type() == ET_REL) apply_relocations(file, *job.section, place(job));
  }
  return ElfFile::from_bytes(std::move(bytes));
}

std::unique_ptr<ElfFile> assemble_sections(const ElfFile& like,
                                           const std::vector<SectionSlice>& slices) {
  SectionFileLayout layout(like);
  std::vector<uint64_t> offsets;
  for (const SectionSlice& slice : slices) {
    offsets.push_back(layout.add(slice.name, slice.bytes.size(), slice.address));
  }
  std::string bytes = layout.finish();
  for (size_t i = 0; i < slices.size(); ++i) {
    slices[i].bytes.copy(bytes.data() + offsets[i], slices[i].bytes.size());
  }
  return ElfFile::from_bytes(std::move(bytes));
}

std::unique_ptr<ElfFile> open_mini_debug_info(const ElfFile& file, uint64_t limit) {
  const Section* section = file.find_section(".gnu_debugdata");
  if (section == nullptr) return nullptr;
  const std::string packed = section_contents(file, *section, limit);
  lzma_stream stream = LZMA_STREAM_INIT;
  constexpr uint64_t kDecoderMemoryBytes = 128 << 20;
  lzma_ret status = lzma_stream_decoder(&stream, kDecoderMemoryBytes, 0);
  stream.next_in = reinterpret_cast<const uint8_t*>(packed.data());
  stream.avail_in = packed.size();
  std::string bytes;
  while (status == LZMA_OK && bytes.size() < limit) {
    bytes.resize(std::min(limit, 2 * bytes.size() + 4 * packed.size() + 1));
    stream.next_out = reinterpret_cast<uint8_t*>(bytes.data()) + stream.total_out;
    stream.avail_out = bytes.size() - stream.total_out;
    status = lzma_code(&stream, LZMA_FINISH);
  }
  bytes.resize(stream.total_out);
  lzma_end(&stream);
  return status == LZMA_STREAM_END ? ElfFile::from_bytes(std::move(bytes)) : nullptr;
}

}  // namespace op
