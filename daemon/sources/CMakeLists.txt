oprofile_library(op_sources op_collect op_perf op_events)
