#include <algorithm>
#include <vector>

#include "libop/base/byte_reader.h"
#include "libpp/output/gprof/gmon.h"

// The format is in the GNU gprof manual, "Profiling Data File Format".
namespace op {
namespace {

constexpr char kHistogramTag = 0;
constexpr char kArcTag = 1;
constexpr uint64_t kBinBytes = 2;  // gprof's finest; a wider bin could span two functions
constexpr size_t kUnitBytes = 15;
constexpr uint64_t kFullBin = UINT16_MAX;
constexpr uint64_t kWidestHistogramBytes = uint64_t{1} << 28;
constexpr uint64_t kSmallHistogramBytes = 1024;

using SampleIterator = std::map<uint64_t, uint64_t>::const_iterator;

class GmonWriter {
 public:
  explicit GmonWriter(const GmonProfile& profile) : profile_(profile) {}

  std::string write() && {
    out_ = "gmon";
    out_ += bytes_of(uint32_t{1});
    out_.append(12, '\0');

    // gprof adds up histograms of the same range, so a full bin spills into a second one. Small
    // ranges keep those repeats short.
    const auto& samples = profile_.samples;
    const bool whole = fits_one_histogram();
    for (auto begin = samples.begin(); begin != samples.end();) {
      const auto end =
          whole ? samples.end() : samples.upper_bound(begin->first | (kSmallHistogramBytes - 1));
      append_histograms(begin->first / kBinBytes * kBinBytes, bins_of(begin, end));
      begin = end;
    }
    for (const auto& [arc, count] : profile_.arcs) {
      out_ += kArcTag;
      append_address(arc.first);
      append_address(arc.second);
      out_ += bytes_of(static_cast<uint32_t>(std::min<uint64_t>(count, UINT32_MAX)));
    }
    return std::move(out_);
  }

 private:
  bool fits_one_histogram() const {
    const auto& samples = profile_.samples;
    const auto may_spill = [](const auto& sample) { return sample.second > kFullBin / kBinBytes; };
    return samples.rbegin()->first - samples.begin()->first < kWidestHistogramBytes &&
           std::none_of(samples.begin(), samples.end(), may_spill);
  }

  static std::vector<uint64_t> bins_of(SampleIterator begin, SampleIterator end) {
    const uint64_t first = begin->first / kBinBytes;
    std::vector<uint64_t> bins(std::prev(end)->first / kBinBytes - first + 1);
    for (; begin != end; ++begin) bins[begin->first / kBinBytes - first] += begin->second;
    return bins;
  }

  void append_address(uint64_t address) {
    const auto narrow = static_cast<uint32_t>(address);
    out_ += profile_.is_64_bit ? bytes_of(address) : bytes_of(narrow);
  }

  void append_histograms(uint64_t low, std::vector<uint64_t> bins) {
    for (bool more = true; std::exchange(more, false);) {
      out_ += kHistogramTag;
      append_address(low);
      append_address(low + bins.size() * kBinBytes);
      out_ += bytes_of(static_cast<uint32_t>(bins.size()));
      out_ += bytes_of(profile_.rate);
      out_ += (profile_.unit + std::string(kUnitBytes, '\0')).substr(0, kUnitBytes);
      out_ += '1';  // the unit's abbreviation
      for (uint64_t& left : bins) {
        const auto count = static_cast<uint16_t>(std::min(left, kFullBin));
        out_ += bytes_of(count);
        left -= count;
        more |= left > 0;
      }
    }
  }

  const GmonProfile& profile_;
  std::string out_;
};

}  // namespace

std::string format_gmon(const GmonProfile& profile) {
  return GmonWriter(profile).write();
}

}  // namespace op
