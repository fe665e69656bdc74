#include "libpp/select/sessions/host_labels.h"

#include <algorithm>

#include "libop/base/checksum.h"
#include "libop/session/hosts.h"
#include "libop/session/image_traits.h"

namespace op {

std::string host_of(const SessionInfo& info, const Path& directory) {
  return info.machine.host_name.empty() ? directory.native() : info.machine.host_name;
}

void label_with_host(Session& session) {
  if (find_dimension(session.info.declared, dimension::kHost) != nullptr) return;
  session.info.declare({host_dimension()});
  const Label label{dimension::kHost, host_of(session.info, session.directory)};
  for (Context& context : session.profile.contexts) {
    context.labels.insert(std::ranges::upper_bound(context.labels, label.tag, {}, &Label::tag),
                          label);
  }
  // Two machines' "1234.jo" hold different code at the same offsets.
  for (Image& image : session.profile.images) {
    ImageIdentity& identity = image.identity;
    if (image.symbols.empty() || traits_of(image).is_script || !identity.build_id.empty() ||
        identity.size != 0)
      continue;
    identity.content_hash = checksum(std::get<std::string>(label.value), identity.content_hash);
  }
}

}  // namespace op
