# A root that calls outer, which calls inner. The tests stop at the global labels.
	.text
	.globl in_root, outer, before_call, after_call, later, inner, unrelated

	.cfi_startproc
	.cfi_undefined rip
	call .Louter
in_root:
	hlt
	.cfi_endproc

outer:
.Louter:
	.cfi_startproc
	push %rax
	.cfi_def_cfa_offset 16
before_call:
	call .Linner
after_call:
	inc %eax
later:
	pop %rdx
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc

inner:
.Linner:
	.cfi_startproc
	ret
	.cfi_endproc

unrelated:
	.cfi_startproc
	ret
	.cfi_endproc
