#include "libpp/select/sessions/host_labels.h"

#include <algorithm>

#include "libop/base/checksum.h"
#include "libop/session/hosts.h"
#include "libop/session/image_traits.h"

namespace op {

void label_with_host(Session& session) {
  if (find_dimension(session.info.declared, dimension::kHost) != nullptr) return;
  session.info.declare({host_dimension()});
  const std::string& name = session.info.machine.host_name;
  const std::string& host = name.empty() ? session.directory.native() : name;
  const Label label{dimension::kHost, host};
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
    identity.content_hash = checksum(host, identity.content_hash);
  }
}

}  // namespace op
