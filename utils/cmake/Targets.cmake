# The kinds of target that the tree is made of. Each takes every .cpp file of its folder.

# Lets `target` and its users include "DIRECTORY/x.h". A target sees only the headers of what it
# links, so an include that crosses the layers does not compile.
function(oprofile_export_headers target directory)
  set(root ${PROJECT_BINARY_DIR}/include/${target})
  get_filename_component(parent ${root}/${directory} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${directory} ${root}/${directory} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${root})
endfunction()

function(oprofile_take_folder target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  file(RELATIVE_PATH directory ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  target_sources(${target} PRIVATE ${sources})
  oprofile_export_headers(${target} ${directory})
endfunction()

# oprofile_library(NAME DEPENDENCY...)
function(oprofile_library target)
  add_library(${target} STATIC)
  oprofile_take_folder(${target})
  target_link_libraries(${target} PUBLIC ${ARGN})
endfunction()

# oprofile_tool(NAME DEPENDENCY...)
function(oprofile_tool target)
  add_executable(${target})
  oprofile_take_folder(${target})
  target_link_libraries(${target} PRIVATE ${ARGN})
  install(TARGETS ${target})
  install(FILES ${PROJECT_SOURCE_DIR}/doc/man/${target}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${PROJECT_SOURCE_DIR}/utils/completion.bash RENAME ${target}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  set_property(GLOBAL APPEND PROPERTY OPROFILE_TOOLS ${target})
endfunction()

# What clang-tidy needs before it can parse the tree.
add_custom_target(generated_sources)

# oprofile_protobuf(TARGET FILE.proto) lets TARGET include <FILE.pb.h>.
function(oprofile_protobuf target schema)
  get_filename_component(name ${schema} NAME_WE)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR}/${schema} DIRECTORY)
  set(out ${PROJECT_BINARY_DIR}/generated/${name}_proto)
  file(MAKE_DIRECTORY ${out})
  add_custom_command(
    OUTPUT ${out}/${name}.pb.cc ${out}/${name}.pb.h
    COMMAND ${Protobuf_PROTOC_EXECUTABLE} --cpp_out=${out} -I${folder} ${name}.proto
    DEPENDS ${schema} VERBATIM)
  add_library(${name}_proto STATIC ${out}/${name}.pb.cc)
  target_include_directories(${name}_proto SYSTEM PUBLIC ${out})
  target_link_libraries(${name}_proto PUBLIC protobuf::libprotobuf-lite)
  target_link_libraries(${target} PRIVATE ${name}_proto)
  add_dependencies(generated_sources ${name}_proto)
endfunction()

# oprofile_embed(TARGET NAME FILE...) joins the files into `const std::string_view op::NAME`.
function(oprofile_embed target name)
  set(out ${PROJECT_BINARY_DIR}/generated/${name}.cc)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]" OUTPUT_VARIABLE files)
  add_custom_command(
    OUTPUT ${out}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DOUT=${out} "-DFILES=${files}"
            -P ${PROJECT_SOURCE_DIR}/utils/cmake/Embed.cmake
    DEPENDS ${files} ${PROJECT_SOURCE_DIR}/utils/cmake/Embed.cmake VERBATIM)
  target_sources(${target} PRIVATE ${out})
endfunction()
