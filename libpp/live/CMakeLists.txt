oprofile_library(op_live op_report)
