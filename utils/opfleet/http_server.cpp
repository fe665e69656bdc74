#include "utils/opfleet/http_server.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <curl/curl.h>
#include <libdeflate.h>

#include "libop/base/handle.h"
#include "libop/base/program/shared_library.h"
#include "libop/base/text.h"

namespace op::fleet {
namespace {

// Whatever the user's profile says, a query must fail and not answer with a part, and an insert
// must be on its shard when it returns.
constexpr char kQuerySettings[] =
    "skip_unavailable_shards=0&read_overflow_mode=throw&result_overflow_mode=throw&"
    "timeout_overflow_mode=throw&group_by_overflow_mode=throw&set_overflow_mode=throw";
constexpr char kInsertSettings[] = "insert_distributed_sync=1";
constexpr long kConnectTimeoutS = 15;

// Loaded here, so that the package and its other tools do without it.
const SharedLibrary& libcurl() {
  static const SharedLibrary library = [] {
    const SharedLibrary loaded("libcurl.so.4", "libcurl4");
    FUNCTION_IN(loaded, curl_global_init)(CURL_GLOBAL_DEFAULT);
    return loaded;
  }();
  return library;
}

void release_easy(CURL* easy) {
  FUNCTION_IN(libcurl(), curl_easy_cleanup)(easy);
}
void release_form(curl_mime* form) {
  FUNCTION_IN(libcurl(), curl_mime_free)(form);
}
void release_headers(curl_slist* headers) {
  FUNCTION_IN(libcurl(), curl_slist_free_all)(headers);
}

std::string url_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text)
    escaped += absl::ascii_isalnum(c) ? std::string(1, c) : "%" + to_hex({&c, 1});
  return escaped;
}

std::string gzipped(std::string_view bytes) {
  const Handle<libdeflate_compressor, libdeflate_free_compressor> compressor(
      libdeflate_alloc_compressor(2));
  if (!compressor) throw std::bad_alloc();
  std::string out(libdeflate_gzip_compress_bound(compressor.get(), bytes.size()), '\0');
  out.resize(libdeflate_gzip_compress(compressor.get(), bytes.data(), bytes.size(), out.data(),
                                      out.size()));
  return out;
}

struct Download {
  Reply reply;
  bool is_too_long = false;
  bool has_known_end = false;  // otherwise a cut connection would look like the end

  static size_t take_body(char* bytes, size_t /*one*/, size_t size, void* self) {
    Download& download = *static_cast<Download*>(self);
    download.is_too_long = size > kMaxReplyBytes - download.reply.body.size();
    if (download.is_too_long) return 0;
    download.reply.body.append(bytes, size);
    return size;
  }

  static size_t take_header(char* bytes, size_t /*one*/, size_t size, void* self) {
    bool& known = static_cast<Download*>(self)->has_known_end;
    const std::string line = absl::AsciiStrToLower({bytes, size});
    if (line.starts_with("http/")) known = !line.starts_with("http/1");
    known |= line.starts_with("content-length:") ||
             (line.starts_with("transfer-encoding:") && absl::StrContains(line, "chunked"));
    return size;
  }
};

class HttpServer final : public Server {
 public:
  explicit HttpServer(Connection connection)
      : connection_(std::move(connection)), easy_(FUNCTION_IN(libcurl(), curl_easy_init)()) {
    if (!easy_) fail("cannot start libcurl");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, kConnectTimeoutS);
    set(CURLOPT_TIMEOUT, long{connection_.timeout_s});
    set(CURLOPT_USERAGENT, "opfleet");
    set(CURLOPT_WRITEFUNCTION, &Download::take_body);
    set(CURLOPT_HEADERFUNCTION, &Download::take_header);
    set(CURLOPT_ERRORBUFFER, error_);
    if (!connection_.ca_file.empty()) set(CURLOPT_CAINFO, connection_.ca_file.c_str());
    trust_one_file();
    if (connection_.user.empty() && connection_.password.empty()) return;
    if (connection_.user.empty()) connection_.user = "default";
    set(CURLOPT_USERNAME, connection_.user.c_str());
    set(CURLOPT_PASSWORD, connection_.password.c_str());
  }

  std::string name() const override { return connection_.url; }

  std::string without_secrets(std::string text) const override {
    if (connection_.password.empty()) return text;
    const std::string login = absl::Base64Escape(connection_.user + ":" + connection_.password);
    return absl::StrReplaceAll(text, {{login, "***"}, {connection_.password, "***"}});
  }

  Reply send(const Statement& statement) override {
    const bool is_insert = !statement.rows.empty();
    std::string url =
        fmt::format("{}{}?{}", connection_.url, connection_.url.ends_with('/') ? "" : "/",
                    is_insert ? kInsertSettings : kQuerySettings);
    if (is_insert || statement.ids) url += "&query=" + url_escaped(statement.sql);
    const auto append_header = FUNCTION_IN(libcurl(), curl_slist_append);
    const Handle<curl_slist, release_headers> headers(append_header(nullptr, "Expect:"));
    Handle<curl_mime, release_form> form;
    const std::string body = is_insert ? gzipped(statement.rows) : statement.sql;
    if (statement.ids) {
      url += "&ids_structure=id%20UInt64&ids_format=RowBinary";
      form = form_of(*statement.ids);
      set(CURLOPT_MIMEPOST, form.get());
    } else {
      append_header(headers.get(), "Content-Type: application/octet-stream");
      if (is_insert) append_header(headers.get(), "Content-Encoding: gzip");
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
      set(CURLOPT_POSTFIELDS, body.data());
    }
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_HTTPHEADER, headers.get());
    return perform();
  }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    static const auto set_option = FUNCTION_IN(libcurl(), curl_easy_setopt);
    if (set_option(easy_.get(), option, value) != CURLE_OK) {
      fail("libcurl refuses its option {}", static_cast<int>(option));
    }
  }

  // Reading the system's authorities costs more than sending a minute. libcurl keeps them from one
  // connection to the next, unless it is also given a directory of them, as on Debian.
  void trust_one_file() {
    const char* bundle = nullptr;
#if CURL_AT_LEAST_VERSION(7, 84, 0)
    FUNCTION_IN(libcurl(), curl_easy_getinfo)(easy_.get(), CURLINFO_CAINFO, &bundle);
#endif
    if (bundle == nullptr && connection_.ca_file.empty()) return;
    // Some TLS libraries know no such directory, and refuse this.
    FUNCTION_IN(libcurl(), curl_easy_setopt)(easy_.get(), CURLOPT_CAPATH, nullptr);
  }

  Handle<curl_mime, release_form> form_of(std::span<const uint64_t> ids) {
    Handle<curl_mime, release_form> form(FUNCTION_IN(libcurl(), curl_mime_init)(easy_.get()));
    curl_mimepart* part = FUNCTION_IN(libcurl(), curl_mime_addpart)(form.get());
    FUNCTION_IN(libcurl(), curl_mime_name)(part, "ids");
    FUNCTION_IN(libcurl(), curl_mime_filename)(part, "ids");
    if (FUNCTION_IN(libcurl(), curl_mime_data)(part, reinterpret_cast<const char*>(ids.data()),
                                               ids.size_bytes()) != CURLE_OK) {
      throw std::bad_alloc();
    }
    return form;
  }

  Reply perform() {
    Download download;
    set(CURLOPT_WRITEDATA, &download);
    set(CURLOPT_HEADERDATA, &download);
    error_[0] = '\0';
    const CURLcode code = FUNCTION_IN(libcurl(), curl_easy_perform)(easy_.get());
    Reply& reply = download.reply;
    FUNCTION_IN(libcurl(), curl_easy_getinfo)(easy_.get(), CURLINFO_RESPONSE_CODE, &reply.status);
    if (download.is_too_long) {
      fail("a reply of {} is past the limit of {} MiB; select a shorter period", name(),
           kMaxReplyBytes >> 20);
    }
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
      fail("cannot verify the certificate of {}: {}. Give its authority's with --ca-file", name(),
           printable(error_));
    }
    if (code != CURLE_OK) {
      reply.transport_error =
          printable(error_[0] != '\0' ? error_ : FUNCTION_IN(libcurl(), curl_easy_strerror)(code));
    } else if (!download.has_known_end && reply.status == 200) {
      reply.transport_error =
          "it has neither a length nor chunks, so its end cannot be told from a cut; have any "
          "proxy use HTTP/1.1";
    }
    return std::move(reply);
  }

  Connection connection_;
  char error_[CURL_ERROR_SIZE] = {};
  Handle<CURL, release_easy> easy_;
};

}  // namespace

// No message here repeats the URL, in case it holds a password.
std::unique_ptr<Server> open_http_server(Connection connection) {
  const std::string& url = connection.url;
  if (url.empty()) fail("name the server with --server=URL or OPFLEET_SERVER");
  if (url.find_first_of("@?#") != std::string::npos) {
    fail(
        "the server's URL may hold no login or query; use --user, and OPFLEET_PASSWORD or "
        "--password-file");
  }
  const bool is_http =
      absl::StartsWithIgnoreCase(url, "http://") || absl::StartsWithIgnoreCase(url, "https://");
  if (!is_http || printable(url) != url) {
    fail(
        "the server's URL must be that of ClickHouse's HTTP port, such as https://HOST:8443 or "
        "http://HOST:8123");
  }
  return std::make_unique<HttpServer>(std::move(connection));
}

}  // namespace op::fleet
