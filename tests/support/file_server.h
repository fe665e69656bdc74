#pragma once

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <atomic>
#include <chrono>
#include <map>
#include <string>
#include <thread>

#include "libop/base/error.h"
#include "libop/base/files/files.h"
#include "libop/base/text.h"

namespace op::test {

// Serves `files` by path over HTTP on loopback, each after `delay`.
class FileServer {
 public:
  explicit FileServer(std::map<std::string, std::string> files,
                      std::chrono::milliseconds delay = {})
      : files_(std::move(files)), delay_(delay) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(socket_.get(), generic, size) != 0 || listen(socket_.get(), 4) != 0 ||
        getsockname(socket_.get(), generic, &size) != 0) {
      fail_errno("listen on loopback");
    }
    url = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::thread([this] { serve(); });
  }
  ~FileServer() {
    shutdown(socket_.get(), SHUT_RDWR);
    thread_.join();
  }

  std::string url;
  std::atomic<int> requests = 0;

 private:
  void serve() {
    while (const UniqueFd client{accept(socket_.get(), nullptr, nullptr)}) {
      std::string request;
      for (char byte = 0; !request.ends_with("\r\n\r\n") && read(client.get(), &byte, 1) == 1;) {
        request += byte;
      }
      ++requests;
      std::this_thread::sleep_for(delay_);
      const std::string& body = files_[split(request + " - -", ' ')[1]];
      write_all(client.get(),
                fmt::format("HTTP/1.1 {}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}",
                            body.empty() ? "404 Not Found" : "200 OK", body.size(), body),
                "the client");
    }
  }

  std::map<std::string, std::string> files_;
  std::chrono::milliseconds delay_;
  UniqueFd socket_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::thread thread_;
};

}  // namespace op::test
