oprofile_tool(opdiff op_output)
