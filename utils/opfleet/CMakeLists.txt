# libcurl is loaded when opfleet runs, so only its header is needed, and only by this tool.
pkg_check_modules(libcurl libcurl>=7.56)
if(NOT libcurl_FOUND)
  message(WARNING "opfleet is left out: it needs libcurl's headers (libcurl4-openssl-dev)")
  return()
endif()
oprofile_tool(opfleet op_fleet op_output PkgConfig::libdeflate)
target_include_directories(opfleet SYSTEM PRIVATE ${libcurl_INCLUDE_DIRS})

# `opfleet report` and `opfleet diff` have the command lines of those tools.
foreach(tool opreport opdiff)
  target_sources(opfleet PRIVATE ../${tool}/command_line.cpp)
  set_source_files_properties(../${tool}/command_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  oprofile_export_headers(opfleet utils/${tool})
endforeach()

# Filled in while installing, since `cmake --install --prefix` may change the path.
set(unit ${CMAKE_CURRENT_BINARY_DIR}/opfleet-push.service)
install(CODE "
  get_filename_component(bindir \"${CMAKE_INSTALL_BINDIR}\" ABSOLUTE BASE_DIR \"\${CMAKE_INSTALL_PREFIX}/\")
  configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/opfleet-push.service.in\" \"${unit}\" @ONLY)")
install(FILES ${unit} DESTINATION lib/systemd/system)
