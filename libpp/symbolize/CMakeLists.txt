find_library(IBERTY_LIBRARY iberty REQUIRED)
oprofile_library(op_symbolize op_elf op_session PkgConfig::libdw ${IBERTY_LIBRARY} Threads::Threads
                 absl::flat_hash_map absl::inlined_vector absl::node_hash_map absl::strings ${CMAKE_DL_LIBS})
