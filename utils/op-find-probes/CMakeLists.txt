# operf runs it for --calls, so that operf itself needs no library for DWARF or demangling.
add_executable(op-find-probes)
oprofile_take_folder(op-find-probes)
target_link_libraries(op-find-probes PRIVATE op_report op_sources)
set_target_properties(op-find-probes PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/oprofile)
install(TARGETS op-find-probes DESTINATION ${CMAKE_INSTALL_LIBDIR}/oprofile)
set_property(GLOBAL APPEND PROPERTY OPROFILE_TOOLS op-find-probes)
