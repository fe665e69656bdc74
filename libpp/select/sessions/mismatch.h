#pragma once

#include "libpp/select/selection.h"

namespace op {

bool looks_like_a_tag(std::string_view word);

// These look at `whole`, the session before it is filtered.

// Throws if a bare word names no image and looks like a misspelt tag, such as "evnt:CYCLES".
void refuse_misspelt_tags(const Selection& whole);

// A warning for each list of images that has names which the session lacks, beside others that it
// holds. Such a specification still selects samples, so the slip would pass unnoticed.
std::vector<std::string> warn_of_unknown_images(const Selection& whole);

// Throws the error for a specification that matches nothing: which words are at fault, and what
// the session holds instead.
[[noreturn]] void fail_too_strict(const Selection& whole, const SelectOptions& options);

}  // namespace op
