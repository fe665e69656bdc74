# These libraries are loaded into other people's programs, so they link nothing else of ours and
# no sanitizer's runtime.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/oprofile)
add_compile_options(-fno-sanitize=all)
add_link_options(-fno-sanitize=all)

add_library(opagent SHARED opagent.cpp dump_writer.cpp)
set_target_properties(opagent PROPERTIES VERSION 1.0.0 SOVERSION 1
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/opagent.map)
target_link_options(opagent PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/opagent.map)
install(TARGETS opagent LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/oprofile)
install(FILES opagent.h TYPE INCLUDE)
set_property(GLOBAL APPEND PROPERTY OPROFILE_TOOLS opagent)

add_subdirectory(heap)

if(CMAKE_CROSSCOMPILING)
  return()
endif()
# FindJNI would want the JDK's graphical parts too; only its headers are needed.
file(GLOB jdk_homes /usr/lib/jvm/* /usr/lib64/jvm/*)
find_path(JVMTI_INCLUDE_DIR jvmticmlr.h HINTS ENV JAVA_HOME PATHS ${jdk_homes} PATH_SUFFIXES include)
if(NOT JVMTI_INCLUDE_DIR)
  message(STATUS "No JDK found: libjvmti_oprofile is not built")
  return()
endif()

add_library(jvmti_oprofile MODULE jvmti_agent.cpp)
target_include_directories(jvmti_oprofile SYSTEM PRIVATE ${JVMTI_INCLUDE_DIR} ${JVMTI_INCLUDE_DIR}/linux)
target_link_libraries(jvmti_oprofile PRIVATE opagent)
set_target_properties(jvmti_oprofile PROPERTIES CXX_VISIBILITY_PRESET hidden
                      INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS jvmti_oprofile LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/oprofile)
set_property(GLOBAL APPEND PROPERTY OPROFILE_TOOLS jvmti_oprofile)
