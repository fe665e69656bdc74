#include "libop/elf/section_contents.h"

#include <gelf.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include <cstring>
#include <future>
#include <span>

#include "libop/base/handle.h"
#include "libop/elf/field_reader.h"
#include "libop/elf/relocations.h"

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

// Lays out an ELF file that has sections and nothing else.
class ElfLayout {
 public:
  explicit ElfLayout(const ElfFile& like) : like_(like), word_(like.is_64_bit() ? 8 : 4) {
    add(".shstrtab", 0);
  }

  // Gives the section's offset.
  uint64_t add(std::string_view name, uint64_t size, LinkAddress address = {}) {
    entries_.push_back({names_.size(), end_, size, address});
    names_.append(name).push_back('\0');
    end_ = aligned(end_ + size);
    return entries_.back().offset;
  }

  // The whole file, with zeros in place of the sections' contents.
  std::string finish() {
    entries_.front() = {1, end_, names_.size()};
    const uint64_t table = aligned(end_ + names_.size());
    std::string tail = names_;
    tail.resize(table - end_ + section_header_bytes());
    for (const Entry& entry : entries_) append_section_header(tail, entry);
    std::string bytes = file_header(table);
    bytes.reserve(end_ + tail.size());
    bytes.resize(end_);
    bytes += tail;
    return bytes;
  }

 private:
  struct Entry {
    uint64_t name;
    uint64_t offset;
    uint64_t size;
    LinkAddress address;
  };

  static uint64_t aligned(uint64_t offset) { return (offset + 7) & ~uint64_t{7}; }
  uint64_t section_header_bytes() const { return 16 + 6 * word_; }

  void append(std::string& out, uint64_t value, size_t size) const {
    out.resize(out.size() + size);
    store_number(std::span(out).last(size), value, like_.is_big_endian());
  }

  std::string file_header(uint64_t section_table) const {
    std::string out = like_.read(FileOffset(0), EI_NIDENT);
    append(out, ET_DYN, 2);
    append(out, like_.machine(), 2);
    append(out, EV_CURRENT, 4);
    out.append(2 * word_, '\0');  // no entry point or program headers
    append(out, section_table, word_);
    append(out, 0, 4);
    append(out, like_.is_64_bit() ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr), 2);
    append(out, 0, 4);
    append(out, section_header_bytes(), 2);
    append(out, entries_.size() + 1, 2);
    append(out, 1, 2);  // the names are in section 1
    return out;
  }

  void append_section_header(std::string& out, const Entry& entry) const {
    append(out, entry.name, 4);
    append(out, &entry == &entries_.front() ? SHT_STRTAB : SHT_PROGBITS, 4);
    append(out, 0, word_);  // no flags
    append(out, entry.address.value, word_);
    append(out, entry.offset, word_);
    append(out, entry.size, word_);
    append(out, 0, 8);  // no link or info
    append(out, 1, word_);
    append(out, 0, word_);
  }

  const ElfFile& like_;
  size_t word_;
  std::vector<Entry> entries_;
  std::string names_ = std::string(1, '\0');
  uint64_t end_ = sizeof(Elf64_Ehdr);
};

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
  ElfLayout layout(file);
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
  ElfLayout layout(like);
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
