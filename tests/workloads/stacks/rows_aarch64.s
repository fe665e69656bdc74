// Functions with known unwind rows. The tests stop at the global labels.
	.text
	.globl leaf, in_leaf, signs, in_signs, root, in_root, framed, in_framed, restorer, imported

	.type leaf, %function
leaf:
	.cfi_startproc
	sub sp, sp, #16
	.cfi_def_cfa_offset 16
in_leaf:
	add sp, sp, #16
	.cfi_def_cfa_offset 0
	ret
	.cfi_endproc
	.size leaf, .-leaf

	.type signs, %function
signs:
	.cfi_startproc
	hint #25 // paciasp
	.cfi_negate_ra_state
	stp x29, x30, [sp, #-48]!
	.cfi_def_cfa_offset 48
	.cfi_offset x29, -48
	.cfi_offset x30, -40
	mov x29, sp
	bl imported
in_signs:
	brk #0
	.cfi_endproc
	.size signs, .-signs

	.type root, %function
root:
	.cfi_startproc
	.cfi_undefined x30
	bl imported
in_root:
	brk #0
	.cfi_endproc
	.size root, .-root

// The rest have no CFI.
	.type framed, %function
framed:
	stp x29, x30, [sp, #-32]!
	mov x29, sp
	bl imported
in_framed:
	brk #0
	.word 0 // data, for which the assembler adds the mapping symbol $d
	.size framed, .-framed

	nop
restorer:
	mov x8, #139
	svc #0

// Its CFI is true of the parent alone.
	.globl after_clone, in_child, in_large
cloning:
	.cfi_startproc
	mov x8, #220
	svc #0
after_clone:
	cbz x0, 1f
	ret
	.cfi_endproc
1:	ldp x1, x0, [sp], #16
	blr x1
in_child:
	mov x8, #93
	svc #0

// No frame pointer, and a size that takes a register.
	mov x12, #512
	sub sp, sp, x12
	str x30, [sp, #8]
	blr x1
in_large:
	ldr x30, [sp, #8]
	mov x12, #512
	add sp, sp, x12
	ret
