#pragma once

namespace op {

// Whether every user can read this open file by its name, or could until it was deleted. Only then
// may its contents go into a session that they can read. In doubt, as for a file that is only in
// another mount namespace, it is false.
bool anyone_could_read(int fd);

}  // namespace op
