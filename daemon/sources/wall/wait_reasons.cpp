#include "daemon/sources/wall/wait_reasons.h"

#include <sys/stat.h>
#include <sys/syscall.h>

#include "libop/session/metrics/waiting.h"

namespace op {

const char* reason_for_call(const SleeperCall& call) {
  // With no descriptors, these are the old ways to sleep.
  const auto poll_unless_empty = [&](size_t count) {
    return static_cast<uint32_t>(call.arguments[count]) == 0 ? wait_reason::kSleep
                                                             : wait_reason::kPoll;
  };
  switch (call.number) {
#ifdef SYS_poll  // AArch64 has none of the calls that were superseded
    case SYS_poll:
      return poll_unless_empty(1);
    case SYS_epoll_wait:
      return wait_reason::kPoll;
    case SYS_pause:
      return wait_reason::kSleep;
    case SYS_vfork:
      return wait_reason::kChild;
#endif
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
      return poll_unless_empty(0);
    case SYS_ppoll:
      return poll_unless_empty(1);
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_io_uring_enter:
      return wait_reason::kPoll;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
      return wait_reason::kSleep;
    case SYS_futex:
    case SYS_futex_waitv:
    case SYS_flock:
    case SYS_fcntl:
      return wait_reason::kLock;
    case SYS_wait4:
    case SYS_waitid:
    case SYS_clone:
    case SYS_clone3:
      return wait_reason::kChild;
#ifdef SYS_accept
    case SYS_accept:
#endif
    case SYS_accept4:
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
      return wait_reason::kNetwork;
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_sync:
    case SYS_syncfs:
    case SYS_msync:
    case SYS_fallocate:
    case SYS_getdents64:
    case SYS_io_getevents:
    case SYS_io_submit:
      return wait_reason::kDisk;
    default:
      return nullptr;
  }
}

std::optional<int> descriptor_of(const SleeperCall& call) {
  switch (call.number) {
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
      return static_cast<int>(call.arguments[0]);
    default:
      return std::nullopt;
  }
}

const char* reason_for_file(mode_t mode) {
  if (S_ISFIFO(mode)) return wait_reason::kPipe;
  if (S_ISSOCK(mode)) return wait_reason::kNetwork;
  return S_ISREG(mode) || S_ISBLK(mode) ? wait_reason::kDisk : wait_reason::kOther;
}

const char* reason_for_channel(std::string_view function) {
  struct Channel {
    std::string_view part;  // of the function's name
    const char* reason;
  };
  static constexpr Channel kChannels[] = {
      {"futex", wait_reason::kLock},
      {"semtimedop", wait_reason::kLock},
      {"locks_", wait_reason::kLock},
      {"setlk", wait_reason::kLock},
      {"nanosleep", wait_reason::kSleep},
      {"sys_pause", wait_reason::kSleep},
      {"pipe_", wait_reason::kPipe},
      {"wait_for_partner", wait_reason::kPipe},
      {"do_wait", wait_reason::kChild},
      {"kernel_clone", wait_reason::kChild},
      {"poll", wait_reason::kPoll},
      {"do_select", wait_reason::kPoll},
      {"io_cqring", wait_reason::kPoll},
      {"skb_", wait_reason::kNetwork},
      {"sk_", wait_reason::kNetwork},
      {"sock_", wait_reason::kNetwork},
      {"inet_", wait_reason::kNetwork},
      {"unix_", wait_reason::kNetwork},
      {"userfault", wait_reason::kPageFault},
      {"folio_wait", wait_reason::kDisk},
      {"wait_on_page", wait_reason::kDisk},
      {"wait_on_buffer", wait_reason::kDisk},
      {"balance_dirty", wait_reason::kDisk},
      {"jbd2_", wait_reason::kDisk},
      {"wait_transaction", wait_reason::kDisk},
      {"ext4_", wait_reason::kDisk},
      {"xfs_", wait_reason::kDisk},
      {"xlog_", wait_reason::kDisk},
      {"btrfs_", wait_reason::kDisk},
      {"iomap_", wait_reason::kDisk},
      {"bio_", wait_reason::kDisk},
      {"blk_", wait_reason::kDisk},
      {"rq_qos", wait_reason::kDisk},
      {"rpc_wait", wait_reason::kDisk},
      {"request_wait_answer", wait_reason::kDisk},
      {"freezer", wait_reason::kStopped},
      {"refrigerator", wait_reason::kStopped},
  };
  for (const auto& [part, reason] : kChannels) {
    // "sk_" must not match "task_".
    const size_t at = function.find(part);
    if (at == 0 || (at != std::string_view::npos && (function[at - 1] == '_' || part == "poll"))) {
      return reason;
    }
  }
  return wait_reason::kOther;
}

}  // namespace op
