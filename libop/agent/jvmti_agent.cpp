// Reports a Java virtual machine's code through libopagent:
//   java -agentpath:/usr/lib/oprofile/libjvmti_oprofile.so ...
// With the option `optional`, Java starts even if the agent cannot. Loaded into a running virtual
// machine with the option `stop`, it ends the reports that an earlier load began.
#include <jvmti.h>
#include <jvmticmlr.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string>
#include <unordered_map>
#include <vector>

#include "opagent.h"

namespace {

op_agent_t agent = nullptr;
jvmtiEnv* subscriber = nullptr;
bool is_reporting = false;

// Takes over a string that the virtual machine allocated.
std::string take(jvmtiEnv* vm, char* text) {
  if (text == nullptr) return {};
  std::string copy = text;
  vm->Deallocate(reinterpret_cast<unsigned char*>(text));
  return copy;
}

// "java/util/Map$Entry"
std::string class_path(jvmtiEnv* vm, jclass type) {
  char* raw = nullptr;
  vm->GetClassSignature(type, &raw, nullptr);
  const std::string signature = take(vm, raw);
  return signature.size() > 2 ? signature.substr(1, signature.size() - 2) : signature;
}

// Removes one type from the front of a descriptor, and gives it as Java source spells it.
std::string next_type(std::string_view& descriptor) {
  if (descriptor.empty()) return {};
  const char letter = descriptor.front();
  descriptor.remove_prefix(1);
  switch (letter) {
    case '[':
      return next_type(descriptor) + "[]";
    case 'B':
      return "byte";
    case 'C':
      return "char";
    case 'D':
      return "double";
    case 'F':
      return "float";
    case 'I':
      return "int";
    case 'J':
      return "long";
    case 'S':
      return "short";
    case 'V':
      return "void";
    case 'Z':
      return "boolean";
    default:
      break;
  }
  std::string name(descriptor.substr(0, descriptor.find(';')));
  descriptor.remove_prefix(std::min(name.size() + 1, descriptor.size()));
  return name;
}

// "int java.lang.String.indexOf(int, int)", as the virtual machine's own perf map has it.
std::string method_name(jvmtiEnv* vm, jclass type, jmethodID method) {
  char* raw_name = nullptr;
  char* raw_descriptor = nullptr;
  vm->GetMethodName(method, &raw_name, &raw_descriptor, nullptr);
  std::string name = class_path(vm, type) + "." + take(vm, raw_name) + "(";
  const std::string descriptor = take(vm, raw_descriptor);
  if (descriptor.empty()) return name + ")";
  std::string_view rest = std::string_view(descriptor).substr(1);
  while (!rest.empty() && rest.front() != ')') {
    if (name.back() != '(') name += ", ";
    name += next_type(rest);
  }
  if (!rest.empty()) rest.remove_prefix(1);
  name = next_type(rest) + " " + name + ")";
  std::replace(name.begin(), name.end(), '/', '.');
  return name;
}

// Where the bytecodes of one method come from.
class MethodSource {
 public:
  MethodSource(jvmtiEnv* vm, jmethodID method) {
    jclass type = nullptr;
    char* file = nullptr;
    if (vm->GetMethodDeclaringClass(method, &type) != JVMTI_ERROR_NONE ||
        vm->GetSourceFileName(type, &file) != JVMTI_ERROR_NONE) {
      return;
    }
    const std::string path = class_path(vm, type);
    file_ = path.substr(0, path.rfind('/') + 1) + take(vm, file);
    jint count = 0;
    jvmtiLineNumberEntry* table = nullptr;
    if (vm->GetLineNumberTable(method, &count, &table) != JVMTI_ERROR_NONE) return;
    lines_.assign(table, table + count);
    vm->Deallocate(reinterpret_cast<unsigned char*>(table));
  }

  const char* file() const { return file_.c_str(); }

  unsigned line_of(jlocation bytecode) const {
    jvmtiLineNumberEntry best{-1, 0};
    for (const jvmtiLineNumberEntry& entry : lines_) {
      if (entry.start_location <= std::max<jlocation>(bytecode, 0) &&
          entry.start_location > best.start_location) {
        best = entry;
      }
    }
    return static_cast<unsigned>(best.line_number);
  }

 private:
  std::string file_;
  std::vector<jvmtiLineNumberEntry> lines_;
};

// HotSpot describes the code that ends at each address, and the innermost inlined method first.
void report_lines(jvmtiEnv* vm, const void* code, const void* compile_info) {
  const auto* header = static_cast<const jvmtiCompiledMethodLoadRecordHeader*>(compile_info);
  while (header != nullptr && header->kind != JVMTI_CMLR_INLINE_INFO) header = header->next;
  if (header == nullptr) return;
  const auto* record = reinterpret_cast<const jvmtiCompiledMethodLoadInlineRecord*>(header);

  std::unordered_map<jmethodID, MethodSource> sources;
  std::vector<debug_line_info> lines;
  auto start = reinterpret_cast<uintptr_t>(code);
  for (jint i = 0; i < record->numpcs; ++i) {
    const PCStackInfo& place = record->pcinfo[i];
    if (place.numstackframes == 0) continue;
    const MethodSource& source =
        sources.try_emplace(place.methods[0], vm, place.methods[0]).first->second;
    const unsigned line = source.line_of(place.bcis[0]);
    if (lines.empty() || lines.back().lineno != line || lines.back().filename != source.file()) {
      lines.push_back({start, line, source.file()});
    }
    start = reinterpret_cast<uintptr_t>(place.pc);
  }
  if (!lines.empty()) lines.push_back({start, 0, ""});
  op_write_debug_line_info(agent, code, lines.size(), lines.data());
}

void JNICALL on_method_load(jvmtiEnv* vm, jmethodID method, jint size, const void* code,
                            jint /*map_length*/, const jvmtiAddrLocationMap* /*map*/,
                            const void* compile_info) {
  jclass type = nullptr;
  if (vm->GetMethodDeclaringClass(method, &type) != JVMTI_ERROR_NONE) return;
  if (op_write_native_code(agent, method_name(vm, type, method).c_str(),
                           reinterpret_cast<uintptr_t>(code), code,
                           static_cast<unsigned>(size)) == 0) {
    report_lines(vm, code, compile_info);
  }
}

void JNICALL on_method_unload(jvmtiEnv* /*vm*/, jmethodID /*method*/, const void* code) {
  op_unload_native_code(agent, reinterpret_cast<uintptr_t>(code));
}

void JNICALL on_stub(jvmtiEnv* /*vm*/, const char* name, const void* code, jint size) {
  op_write_native_code(agent, name, reinterpret_cast<uintptr_t>(code), code,
                       static_cast<unsigned>(size));
}

jvmtiEnv* complain(const char* what, const char* why) {
  std::fprintf(stderr, "libjvmti_oprofile: %s: %s\n", what, why);
  return nullptr;
}

jvmtiEnv* subscribe(JavaVM* machine) {
  jvmtiEnv* vm = nullptr;
  if (machine->GetEnv(reinterpret_cast<void**>(&vm), JVMTI_VERSION_1_0) != JNI_OK) {
    return complain("cannot start", "this virtual machine has no JVMTI");
  }
  jvmtiCapabilities wanted{};
  wanted.can_generate_compiled_method_load_events = 1;
  if (vm->AddCapabilities(&wanted) != JVMTI_ERROR_NONE) {
    return complain("cannot start", "this virtual machine does not report compiled methods");
  }
  // Names are worth having even without lines.
  wanted.can_get_source_file_name = 1;
  wanted.can_get_line_numbers = 1;
  vm->AddCapabilities(&wanted);

  jvmtiEventCallbacks callbacks{};
  callbacks.CompiledMethodLoad = on_method_load;
  callbacks.CompiledMethodUnload = on_method_unload;
  callbacks.DynamicCodeGenerated = on_stub;
  vm->SetEventCallbacks(&callbacks, sizeof(callbacks));
  return vm;
}

void set_reporting(bool on) {
  for (const jvmtiEvent event :
       {JVMTI_EVENT_COMPILED_METHOD_LOAD, JVMTI_EVENT_COMPILED_METHOD_UNLOAD,
        JVMTI_EVENT_DYNAMIC_CODE_GENERATED}) {
    subscriber->SetEventNotificationMode(on ? JVMTI_ENABLE : JVMTI_DISABLE, event, nullptr);
  }
  is_reporting = on;
}

bool start_reporting(JavaVM* machine) {
  if (is_reporting) return true;
  op_agent_t opened = op_open_agent();
  if (opened == nullptr) {
    complain("cannot create a dump in /tmp", std::strerror(errno));
    return false;
  }
  if (subscriber == nullptr) {
    agent = opened;  // the same every time
    subscriber = subscribe(machine);
  }
  if (subscriber != nullptr) set_reporting(true);
  return is_reporting;
}

// A report that is under way finds the dump closed, which is harmless.
void stop_reporting() {
  if (!is_reporting) return;
  set_reporting(false);
  op_close_agent(agent);
}

bool is_option(const char* options, std::string_view word) {
  return options != nullptr && options == word;
}

}  // namespace

// NOLINTBEGIN(readability-*): JVMTI fixes these declarations

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* machine, char* options, void* /*reserved*/) {
  return start_reporting(machine) || is_option(options, "optional") ? JNI_OK : JNI_ERR;
}

// For `operf --attach-java` and `jcmd PID JVMTI.agent_load`: the code that exists already is
// reported first.
JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM* machine, char* options, void* /*reserved*/) {
  if (is_option(options, "stop")) {
    stop_reporting();
    return JNI_OK;
  }
  if (!start_reporting(machine)) return JNI_ERR;
  subscriber->GenerateEvents(JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
  subscriber->GenerateEvents(JVMTI_EVENT_COMPILED_METHOD_LOAD);
  return JNI_OK;
}

// NOLINTEND(readability-*)
