#include "libpp/report/annotate/assembly_annotation.h"

#include <algorithm>

#include "libop/base/text.h"
#include "libop/session/image_traits.h"
#include "libpp/report/annotate/image_code.h"
#include "libpp/report/annotate/source_annotation.h"
#include "libpp/report/annotate/tally.h"

namespace op {
namespace {

using AddressAmounts = std::map<std::pair<FunctionId, LinkAddress>, Amounts>;

struct SampledImage {
  ImageId id = 0;
  bool is_application = false;
  Amounts total;
  std::vector<FunctionTotal> functions;
};

AddressAmounts tally_addresses(const ResolvedProfile& profile) {
  return tally<AddressAmounts::key_type>(profile, [&](FrameId frame) {
    const bool after_call = profile.profile().frames[frame].is_return_address;
    return std::array{std::pair(profile.sites(frame).front().function,
                                profile.symbolizer().address(frame) - (after_call ? 1 : 0))};
  });
}

std::vector<SampledImage> images_to_list(const ResolvedProfile& profile,
                                         const AnnotationOptions& options) {
  const bool filters_files = !options.files.include.empty() || !options.files.exclude.empty();
  std::vector<SampledImage> images(profile.profile().images.size());
  for (const Context& context : profile.profile().contexts) {
    const ImageId id = context.application;
    images[id].is_application = names_a_file(profile.profile().images[id]);
  }
  const auto owner_of = [&](FrameId frame) {
    return std::array{profile.sites(frame).front().function};
  };
  for (const auto& [id, amounts] : tally<FunctionId>(profile, owner_of)) {
    const Function& function = profile.function(id);
    if (!profile.is_listed(id) || !amounts.reaches(options.threshold, profile.totals()) ||
        (filters_files && !options.files.admits(profile.location(id).file))) {
      continue;
    }
    SampledImage& image = images[function.image];
    image.id = function.image;
    image.total += amounts;
    image.functions.push_back({id, amounts});
  }
  std::erase_if(images, [](const SampledImage& image) { return image.functions.empty(); });
  std::stable_sort(images.begin(), images.end(), [](const auto& a, const auto& b) {
    return a.is_application != b.is_application ? a.is_application : is_hotter(a.total, b.total);
  });
  for (SampledImage& image : images) {
    std::sort(image.functions.begin(), image.functions.end(), [&](const auto& a, const auto& b) {
      if (is_hotter(a.amounts, b.amounts)) return true;
      if (is_hotter(b.amounts, a.amounts)) return false;
      return profile.function(a.function).address < profile.function(b.function).address;
    });
  }
  return images;
}

// No parts if the function's code is not at hand.
std::vector<AnnotatedCode> annotate_ranges(FunctionId id, const Function& function, ImageCode& code,
                                           const AddressAmounts& addresses) {
  std::vector<AnnotatedCode> parts;
  for (const AddressRange& range : function.ranges) {
    auto sample = addresses.lower_bound({id, range.start});
    const auto end = addresses.lower_bound({id, range.end});
    if (sample == end && !parts.empty()) continue;
    AnnotatedCode part{code.list(function, range)};
    if (part.listing.instructions.empty()) continue;
    part.amounts.reserve(part.listing.instructions.size());
    for (const Instruction& instruction : part.listing.instructions) {
      Amounts& amounts = part.amounts.emplace_back();
      for (; sample != end && sample->first.second < instruction.address + instruction.size;
           ++sample) {
        amounts += sample->second;
      }
    }
    parts.push_back(std::move(part));
  }
  return parts;
}

std::string why_no_instructions(const ImageSymbolizer& image, const ImageCode& code) {
  if (!code.failure().empty()) return code.failure();
  return std::string(traits_of(image.image()).why_no_code);
}

}  // namespace

void annotate_assembly(const ResolvedProfile& profile, const AnnotationOptions& options,
                       const std::function<void(const AnnotatedFunction&)>& visit,
                       const Notify& notify) {
  const AddressAmounts addresses = tally_addresses(profile);
  for (const SampledImage& sampled : images_to_list(profile, options)) {
    ImageSymbolizer& image = profile.symbolizer().image(sampled.id);
    ImageCode code(image, profile.selection().info.machine.architecture, options.disassembly);
    Amounts left_out;
    for (const FunctionTotal& total : sampled.functions) {
      const Function& function = profile.function(total.function);
      AnnotatedFunction annotated{total.function, code.name(), total.amounts,
                                  annotate_ranges(total.function, function, code, addresses)};
      if (annotated.parts.empty()) {
        left_out += total.amounts;
        continue;
      }
      for (AnnotatedCode& part : annotated.parts) {
        if (!options.interleave_source && !options.line_numbers) break;
        for (const Instruction& instruction : part.listing.instructions) {
          part.lines.push_back(image.line_at(function, instruction.address));
        }
      }
      visit(annotated);
    }
    if (peak_percent(left_out, profile.totals()) > kAnnotationNoticePercent) {
      notify(fmt::format("warning: {} is not disassembled: {}.", printable(image.image().path),
                         why_no_instructions(image, code)));
    }
  }
}

}  // namespace op
