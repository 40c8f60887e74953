// The code of test_arm64.c, which finds each function and label by its name.
	.arch armv8-a+lse

	.macro function name
	.type \name, %function
\name:
	.endm
	.macro done name
	.size \name, . - \name
	.endm

function neighbours
	ldr	x2, [x3]
atomic:	ldaddal	x0, x0, [x1]
	ldr	x4, [x5, #8]
	ret
done neighbours

function operands
pair:	ldp	x2, x3, [x0], #16
before:	str	w2, [x1, #-4]!
narrow:	ldr	x1, [x0, w1, sxtw #3]
vectors: st4	{v0.16b-v3.16b}, [x6], #64
	nop
	ldp	x0, x1, [sp, #16]
	mov	x0, #0
reloaded: ldrh	w1, [x1, #6]
	nop
	ret
done operands

function adds_exclusively
add_load: ldaxr	x2, [x0]
	add	x2, x2, #1
	stlxr	w3, x2, [x0]
	cbnz	w3, add_load
	ret
done adds_exclusively

function locks_exclusively
lock_load: ldaxr w2, [x0]
	cbnz	w2, 1f
	stxr	w3, w1, [x0]
	cbnz	w3, lock_load
1:	ret
done locks_exclusively

function waits
wait_load: ldxr	w2, [x0]
	wfe
	ret
done waits

function fences
fenced:	str	x1, [x0]
	add	x1, x1, #1
	add	x2, x2, #1
fence:	dmb	ish
	add	x3, x3, #1
	ret
done fences

function skips
	tbz	w3, #2, joined
	stadd	x1, [x0]
joined:	mov	x0, #0
	ret
done skips

function outlined
.Loutlined: // a call of a symbol would be left to the linker
	bti	c
	adrp	x16, #4096
flag:	ldrb	w16, [x16, #8]
	cbz	w16, 1f
swap:	casa	w0, w1, [x2]
	ret
1:	mov	w16, w0
2:	ldaxr	w0, [x2]
	cmp	w0, w16
	b.ne	3f
	stxr	w17, w1, [x2]
	cbnz	w17, 2b
3:	ret
done outlined

function follows_outlined
	ldr	x0, [x0]
	ret
done follows_outlined

function calls_outlined
	stp	x29, x30, [sp, #-32]!
	stp	x19, x20, [sp, #16]
	mov	x21, x0
	str	x21, [sp, #8]
	bl	.Loutlined
	ret
done calls_outlined

function reads_then_locks
	ldr	w1, [x0, #16]
	add	x2, x0, #4
	mov	x0, #0
	casa	w0, w1, [x2]
	ret
done reads_then_locks

function switches
	cmp	w0, #1
	b.hi	past
	adr	x1, 1f
	ldrb	w1, [x1, w0, uxtw]
	adr	x2, first
	add	x1, x2, w1, sxtb #2
	br	x1
first:	add	x0, x0, #1
unlisted: add	x0, x0, #1
second:	add	x0, x0, #1
past:	ret
done switches
1:	.byte	0, (second - first) / 4, (unlisted - first) / 4, 0

function unknown
	.inst	0x02000000
	str	x0, [x1]
	ret
done unknown
