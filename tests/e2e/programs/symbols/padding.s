# A unit of DWARF that describes nothing, and takes up three megabytes before the real ones.
	.section .debug_abbrev
.Labbreviations:
	.byte 1, 0x11, 0	# a compile unit without children,
	.byte 0x1c, 0x04	# whose DW_AT_const_value is a DW_FORM_block4
	.byte 0, 0, 0

	.section .debug_info
	.long .Lend - .Lstart
.Lstart:
	.short 4
	.long .Labbreviations
	.byte 8, 1
	.long .Lend - .Lblock
.Lblock:
	.fill 3000000, 1, 7
.Lend:
	.section .note.GNU-stack, "", %progbits
