#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string_view>

#include "libop/base/byte_reader.h"
#include "libop/perf/records.h"

namespace op {

// Decodes the records of one event, whatever its sample_type, in host byte order. Each function
// takes one whole record, header included, and is safe on any bytes.
class RecordDecoder {
 public:
  explicit RecordDecoder(const perf_event_attr& attr);

  Record decode(std::string_view bytes) const;

  // Without decoding the rest; 0 if the record has none.
  uint64_t time_of(std::string_view bytes) const;
  // The kernel's number for the event. Events that share a ring or a file keep it in the same
  // place, so any one of their decoders can tell which to use.
  uint64_t id_of(std::string_view bytes) const;

 private:
  // Where a field is, in words; negative if absent.
  struct Place {
    int in_sample = -1;  // from the end of the header
    int in_others = -1;  // back from the last word
  };

  Place place_of(uint64_t field) const;
  static uint64_t word_at(Place place, std::string_view bytes);
  void read_sample(ByteReader& reader, SampleRecord& sample) const;
  void read_user_state(ByteReader& reader, SampleRecord& sample) const;
  void skip_counter_values(ByteReader& reader) const;
  MappingRecord read_mapping(ByteReader& reader, const perf_event_header& header) const;
  bool has(uint64_t field) const { return (attr_.sample_type & field) != 0; }

  perf_event_attr attr_;
  Place time_;
  Place id_;
  Place thread_;
};

}  // namespace op
