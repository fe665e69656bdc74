#include "libpp/report/shaping/runtime_code.h"

#include <algorithm>

#include "libop/base/text.h"
#include "libop/session/image_traits.h"
#include "libpp/report/waiting/state_frames.h"
#include "libpp/symbolize/demangle.h"

namespace op {
namespace {

constexpr std::string_view kRuntimeLibraries[] = {
    "libc.so", "libc-2.",    "libc.musl",   "libpthread", "librt.",     "librt-",
    "libdl.",  "libdl-",     "ld-linux",    "ld-2.",      "ld-musl",    "libstdc++.",
    "libc++.", "libc++abi",  "libgcc_s.",   "libgomp.",   "libresolv.", "libnss_",
    "libstd-", "libatomic.", "libgfortran."};

// For a static executable, and for what headers leave in any other.
constexpr std::string_view kRuntimePrefixes[] = {
    "__libc_",  "__GI_",     "__lll_",       "__futex",        "__pthread_", "___pthread_",
    "pthread_", "__new_sem", "_IO_",         "__cxa_",         "__syscall",  "__internal_syscall",
    "_dl_",     "__nptl_",   "__rust_alloc", "__rust_realloc", "__rdl_",     "_Znw",
    "_Zna"};
// Each also counts with "__" before it.
constexpr std::string_view kRuntimeCalls[] = {
    "_start",        "start_thread",  "clone",        "clone3",      "syscall",
    "read",          "write",         "readv",        "writev",      "pread64",
    "pwrite64",      "open",          "open64",       "openat",      "close",
    "fsync",         "fdatasync",     "flock",        "fcntl",       "fcntl64",
    "ioctl",         "sleep",         "usleep",       "nanosleep",   "clock_nanosleep",
    "pause",         "sigwait",       "sigtimedwait", "poll",        "ppoll",
    "select",        "pselect",       "epoll_wait",   "epoll_pwait", "accept",
    "accept4",       "connect",       "recv",         "recvfrom",    "recvmsg",
    "send",          "sendto",        "sendmsg",      "wait",        "wait4",
    "waitpid",       "waitid",        "system",       "do_system",   "sem_wait",
    "sem_timedwait", "do_futex_wait", "fread",        "fwrite",      "fgets",
    "fflush",        "fclose",        "getline",      "getdelim",    "uflow",
    "underflow",     "new_do_write",  "malloc",       "calloc",      "realloc",
    "strdup",        "mmap",          "mmap64"};

constexpr std::string_view kStandardCppPrefixes[] = {
    "_ZSt",  "_ZNSt", "_ZNKSt", "_ZZNSt",        "_ZZSt",          "_ZNSa",
    "_ZNSs", "_ZNSi", "_ZNSo",  "_ZN9__gnu_cxx", "_ZNK9__gnu_cxx", "_ZN10__cxxabiv1"};
constexpr std::string_view kStandardCrates[] = {
    "std::", "core::", "alloc::", "hashbrown::", "parking_lot", "__rustc::"};
constexpr std::string_view kGoRuntimePrefixes[] = {"runtime.", "runtime/", "syscall.", "internal/"};
constexpr std::string_view kLauncherWords[] = {"6_M_runEv", "9_M_invokeE", "14__thread_proxy",
                                               "__rust_begin_short_backtrace", "call_once"};

bool starts_with_one_of(std::string_view text, const auto& prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

bool holds_one_of(std::string_view text, const auto& words) {
  return std::ranges::any_of(words, [&](auto word) { return text.find(word) != text.npos; });
}

// Rust's older mangling is C++'s, with a hash of 16 digits as the last part.
bool has_rust_mangling(std::string_view name) {
  if (name.starts_with("_R")) return true;
  const size_t hash = name.rfind("17h");
  return name.starts_with("_ZN") && hash != name.npos && name.size() > hash + 19 &&
         name[hash + 19] == 'E';
}

// <TYPE as TRAIT>::method belongs to the type's crate, or to the trait's if the type has none.
bool is_in_standard_crate(std::string_view name) {
  const size_t trait = name.find(" as ");
  if (trait != name.npos && name.find("::") > trait) name.remove_prefix(trait + 4);
  name.remove_prefix(std::min(name.find_first_not_of("<&"), name.size()));
  if (name.starts_with("mut ")) name.remove_prefix(4);
  return starts_with_one_of(name, kStandardCrates);
}

bool is_in_standard_python(std::string_view path) {
  return path.starts_with("<frozen ") ||
         (holds_one_of(path, std::array{"/lib/python3", "/lib64/python3"}) &&
          path.find("-packages/") == path.npos);
}

bool is_c_runtime_name(std::string_view name) {
  if (starts_with_one_of(name, kRuntimePrefixes)) return true;
  if (name.starts_with("_ZL") && holds_one_of(name, std::array{"__gthread_", "__glibcxx_"})) {
    return true;
  }
  if (name.starts_with("__")) name.remove_prefix(2);
  return std::ranges::count(kRuntimeCalls, name.substr(0, name.find_first_of(".@"))) != 0;
}

}  // namespace

Ownership ownership_of(const Function& function, const Image& image) {
  const ImageTraits& traits = traits_of(image);
  if (traits.is_kernel || traits.lookup == ImageTraits::Lookup::vdso) return Ownership::runtime;
  if (image.path == kStateImage) return Ownership::runtime;
  if (traits.is_script && is_in_standard_python(image.path)) return Ownership::runtime;
  if (!names_a_file(image)) return Ownership::own;
  if (starts_with_one_of(base_name(image.path), kRuntimeLibraries)) return Ownership::runtime;

  const std::string& name = function.name;
  if (function.language == Language::go) {
    return starts_with_one_of(name, kGoRuntimePrefixes) ? Ownership::runtime : Ownership::own;
  }
  if (has_rust_mangling(name) ? is_in_standard_crate(demangle(name))
                              : starts_with_one_of(name, kStandardCppPrefixes)) {
    return holds_one_of(name, kLauncherWords) ? Ownership::launcher : Ownership::generic;
  }
  return is_c_runtime_name(name) ? Ownership::runtime : Ownership::own;
}

}  // namespace op
