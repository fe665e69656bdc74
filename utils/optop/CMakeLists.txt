# The other tools need no ncurses, so its absence costs only this one.
pkg_check_modules(ncursesw IMPORTED_TARGET ncursesw)
if(NOT ncursesw_FOUND)
  message(WARNING "optop is not built: it needs ncurses (libncurses-dev)")
  return()
endif()
oprofile_tool(optop op_live PkgConfig::ncursesw)
add_dependencies(optop operf)
