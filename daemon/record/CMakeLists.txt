oprofile_library(op_record op_runtimes PkgConfig::libzstd)
