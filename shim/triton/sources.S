/* The probe's Python files, as strings. */
.macro begin name
    .globl \name
    .hidden \name
\name:
.endm

    .section .rodata
    begin probe_bootstrap_py
    .incbin "shim/triton/bootstrap.py"
    .byte 0

    /* Each comes after those that it imports. */
    begin probe_modules
.irp name, wire, values, options, variants, artifacts, stacks, passes, profiles, tunings, other_tuners, parameters, loads, inductor, compiles, benchmarks
    .asciz "\name"
    .incbin "shim/triton/_track_probe/\name\().py"
    .byte 0
.endr
    .byte 0

    .section .note.GNU-stack, "", %progbits
