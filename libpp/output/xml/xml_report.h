#pragma once

#include "libpp/output/format.h"

namespace op {

// OProfile's XML, as doc/opreport.xsd describes it.
Format xml_format();

}  // namespace op
