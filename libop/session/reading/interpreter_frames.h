#pragma once

#include "libop/session/profile.h"

namespace op {

bool has_scripts(const Profile& profile);

// Takes the interpreter's own frames out of each stack that has a script's, which charges their
// work to the function that they were running. Stacks that no count has any more stay in the table.
void hide_interpreter_frames(Profile& profile);

}  // namespace op
