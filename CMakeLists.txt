cmake_minimum_required(VERSION 3.25)
project(oprofile-ng VERSION 2.0.0 LANGUAGES C CXX
        DESCRIPTION "System-wide sampling profiler suite with OProfile's interface")

include(GNUInstallDirs)
include(CTest)
include(utils/cmake/Settings.cmake)
include(utils/cmake/Dependencies.cmake)
include(utils/cmake/Targets.cmake)

# Lowest layer first. doc/architecture.md says what each one does.
set(OPROFILE_LIBRARIES
    libop/base libop/perf libop/events libop/elf libop/session
    daemon/unwind daemon/collect daemon/sources daemon/runtimes daemon/record daemon/control
    pe_counting
    libpp/select libpp/symbolize libpp/disasm libpp/report libpp/compare libpp/live libpp/output
    libpp/fleet)

foreach(directory IN LISTS OPROFILE_LIBRARIES ITEMS libop/agent)
  add_subdirectory(${directory})
endforeach()
add_subdirectory(utils)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
include(utils/cmake/Package.cmake)
