oprofile_library(op_collect op_session op_unwind absl::btree)
