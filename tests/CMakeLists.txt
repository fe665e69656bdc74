find_package(GTest REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
include(GoogleTest)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
# Optimising tests costs far more time than it saves.
add_compile_options(-O0)
add_subdirectory(support)

# One program for the .cpp files of a folder.
function(oprofile_tests target directory label)
  file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${target} ${sources})
  oprofile_export_headers(${target} tests/${directory})
  target_link_libraries(${target} PRIVATE test_support GTest::gmock_main ${RAPIDCHECK_LIBRARY} ${ARGN})
  add_dependencies(${label}_tests ${target})
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES LABELS ${label} TIMEOUT 300 ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

add_custom_target(unit_tests)
foreach(directory IN LISTS OPROFILE_LIBRARIES)
  get_filename_component(library ${directory} NAME)
  oprofile_tests(unit_${library} unit/${directory} unit op_${library})
endforeach()
target_link_libraries(unit_unwind PRIVATE PkgConfig::libdw)  # to compare with
# These replay the kernel's records.
target_link_libraries(unit_collect PRIVATE op_sources)
add_subdirectory(fuzz)
oprofile_tests(unit_fuzz fuzz unit fuzz_targets)

get_property(tools GLOBAL PROPERTY OPROFILE_TOOLS)
add_custom_target(e2e_tests DEPENDS ${tools})
file(GLOB topics CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/e2e e2e/*)
foreach(topic IN LISTS topics)
  oprofile_tests(e2e_${topic} e2e/${topic} e2e op_session nlohmann_json::nlohmann_json
                 PkgConfig::pugixml)
endforeach()
target_link_libraries(e2e_formats PRIVATE op_output)
oprofile_export_headers(e2e_formats tests/e2e/calls)
oprofile_export_headers(e2e_opreport tests/e2e/annotate)
add_subdirectory(stress/replay)
add_subdirectory(fleet/simulate)
