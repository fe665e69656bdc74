oprofile_library(op_unwind op_elf absl::flat_hash_map absl::flat_hash_set absl::inlined_vector)
