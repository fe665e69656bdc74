oprofile_library(op_record op_sources PkgConfig::libzstd)
