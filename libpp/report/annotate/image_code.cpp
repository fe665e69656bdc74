#include "libpp/report/annotate/image_code.h"

#include "libop/base/error.h"
#include "libop/session/image_traits.h"

namespace op {

ImageCode::ImageCode(ImageSymbolizer& image, std::string architecture, DisassemblyOptions options)
    : image_(image),
      architecture_(std::move(architecture)),
      options_(std::move(options)),
      name_(image.image().path) {
  if (image.binary() == nullptr || !image.binary()->holds_code()) return;
  const Path binary = image.binary_path();
  if (traits_of(image.image()).lookup != ImageTraits::Lookup::vdso) name_ = binary;
  Path debug_file;
  for (const UsedFile& file : image.used_files()) {
    if (file.role == UsedFile::Role::debug_file) debug_file = file.path;
  }
  try {
    disassembler_ = std::make_unique<Disassembler>(binary, debug_file, options_);
  } catch (const Error& error) {
    failure_ = error.what();
  }
}

Listing ImageCode::list(const Function& function, const AddressRange& range) {
  if (!failure_.empty()) return {};
  if (disassembler_) {
    Listing listing = disassembler_->disassemble(range.start, range.size());
    if (!listing.instructions.empty()) return listing;
  }
  const std::string code = image_.code(function, range);
  if (code.empty()) return {};
  try {
    return disassemble_bytes(code, range.start, architecture_, options_);
  } catch (const Error& error) {
    failure_ = error.what();
    return {};
  }
}

}  // namespace op
