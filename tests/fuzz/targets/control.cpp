// What opcontrol and the daemon tell each other: saved settings, and messages.
#include "daemon/control/socket/protocol.h"
#include "tests/fuzz/targets/targets.h"

namespace op::fuzz {
namespace {

DaemonSettings seed_settings() {
  return {.session_dir = "/a b\n",
          .events = {"A:1:0:1:1", "B"},
          .vmlinux = "none",
          .images = {"/x", "/y"},
          .buffer_size = 9,
          .buffer_watershed = 3,
          .kernel_range = "1,2",
          .max_bytes = 1 << 20};
}

bool parse_settings(std::string_view input) {
  DaemonSettings settings;
  if (!accepts([&] { settings = parse_daemonrc(input); })) return false;
  describe(settings);
  require(parse_daemonrc(format_daemonrc(settings)) == settings, "settings can be saved again");
  return true;
}

Inputs settings_seeds() {
  return {format_daemonrc(seed_settings()),
          "# old\r\nNR_CHOSEN=1\nCHOSEN_EVENTS[0]=\"A:9\"\nVMLINUX=$'\\x41\\u00e9\\101'\n",
          "export SESSION_DIR=/a\\ 'b'\\\n\"\\$c\" CALLGRAPH=2; VMLINUX=/d e  # it's f\n"};
}

bool parse_message(std::string_view input) {
  const std::optional<Request> request = decode_request(input);
  require(!request || decode_request(encode(*request)) == request, "a request can be sent again");
  const std::optional<Reply> reply = decode_reply(input);
  require(!reply || decode_reply(encode(*reply)) == reply, "a reply can be sent again");
  DaemonStatus status;
  if (reply && accepts([&] { status = decode_status(reply->text); })) {
    require(decode_status(encode(status)).settings == status.settings, "a status keeps settings");
  }
  return request || reply;
}

Inputs message_seeds() {
  return {encode(Request{Command::dump}), encode(Request{Command::save, "two words"}),
          encode(Reply{Reply::Outcome::verbatim, "no"}),
          encode(Reply{.text = encode(DaemonStatus{42, true, "full", seed_settings()})})};
}

}  // namespace

const Target kDaemonrc{"daemonrc", parse_settings, settings_seeds};
const Target kControl{"control", parse_message, message_seeds};

}  // namespace op::fuzz
