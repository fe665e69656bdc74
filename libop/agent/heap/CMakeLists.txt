# What the shim and the recorder share.
add_library(op_heap_wire INTERFACE)
set(root ${PROJECT_BINARY_DIR}/include/op_heap_wire)
file(MAKE_DIRECTORY ${root}/libop/agent/heap)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/wire.h ${root}/libop/agent/heap/wire.h SYMBOLIC)
target_include_directories(op_heap_wire INTERFACE ${root})

if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  return()
endif()
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(opheap MODULE ${sources})
set_target_properties(opheap PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
# It needs the C library alone, and binds at once: lazy binding takes kilobytes of a small stack.
target_compile_options(opheap PRIVATE -O2 -fno-builtin -fno-exceptions -fno-rtti -fno-plt -fsized-deallocation
                       -fasynchronous-unwind-tables -ftls-model=initial-exec)
target_link_options(opheap PRIVATE LINKER:-z,now LINKER:-z,defs)
target_link_libraries(opheap PRIVATE ${CMAKE_DL_LIBS})
install(TARGETS opheap LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/oprofile)
set_property(GLOBAL APPEND PROPERTY OPROFILE_TOOLS opheap)
