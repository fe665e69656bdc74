#pragma once

#include "libop/session/reading/session_reader.h"

// Sessions that were copied from several machines get `host` as a dimension.
namespace op {

// Does nothing to a session that has the dimension already.
void label_with_host(Session& session);

}  // namespace op
