# Functions with known unwind rows. The tests stop at the global labels.
	.text
	.globl early_return, in_epilogue, after_restore, realigned, in_realigned, looping, in_looping
	.globl framed, in_framed, frameless, in_frameless, pusher, in_pusher, restorer

	.type early_return, @function
early_return:
	.cfi_startproc
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset rbp, -16
	test %edi, %edi
	jne after_restore
	.cfi_remember_state
	pop %rbp
	.cfi_def_cfa_offset 8
in_epilogue:
	ret
	.cfi_restore_state
after_restore:
	pop %rbp
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
	.size early_return, .-early_return

# Finds its frame through rbx, as the dynamic loader's resolver does.
	.type realigned, @function
realigned:
	.cfi_startproc
	push %rbx
	.cfi_def_cfa_offset 16
	.cfi_offset rbx, -16
	mov %rsp, %rbx
	.cfi_def_cfa_register rbx
	and $-64, %rsp
	call early_return
in_realigned:
	ud2
	.cfi_endproc
	.size realigned, .-realigned

# Its CFA is the expression "DW_OP_skip -3", which never ends.
	.type looping, @function
looping:
	.cfi_startproc
	nop
	.cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff
in_looping:
	ret
	.cfi_endproc
	.size looping, .-looping

# The rest have no CFI.
	.type framed, @function
framed:
	push %rbp
	mov %rsp, %rbp
	sub $32, %rsp
	call *%rax
in_framed:
	leave
	ret
	.size framed, .-framed

	.type frameless, @function
frameless:
	inc %eax
in_frameless:
	inc %eax
	ret
	.size frameless, .-frameless

	.type pusher, @function
pusher:
	push %rbx
in_pusher:
	pop %rbx
	ret
	.size pusher, .-pusher

	nop
restorer:
	mov $15, %rax
	syscall

# Its loop pushes, so nothing tells how deep the stack is.
	.globl in_unsteady, in_doomed, after_clone, in_child, in_vfork
	.type unsteady, @function
unsteady:
	push %rax
in_unsteady:
	dec %edi
	jne unsteady
	add $64, %rsp
	ret
	.size unsteady, .-unsteady

# The function that it calls never returns, and is not to be mistaken for one that does.
	.type doomed, @function
doomed:
	sub $24, %rsp
	call *%rdi
in_doomed:
	.size doomed, .-doomed
	ret

cloning:
	mov $435, %eax
	syscall
after_clone:
	test %rax, %rax
	jz 1f
	ret
1:	xor %ebp, %ebp
	call *%rdx
in_child:
	mov $60, %eax
	syscall
	hlt

	pop %rdx
	mov $58, %eax
	syscall
in_vfork:
	push %rdx
	ret
