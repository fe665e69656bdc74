oprofile_library(op_base fmt::fmt PkgConfig::popt PkgConfig::libxxhash absl::flat_hash_map
                 absl::flat_hash_set absl::strings Threads::Threads)
set_source_files_properties(program/version.cpp PROPERTIES
                            COMPILE_DEFINITIONS OPROFILE_VERSION="${PROJECT_VERSION}")
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(program/installed.cpp PROPERTIES
                            COMPILE_DEFINITIONS OPROFILE_BIN_TO_LIB="${bin_to_lib}")
