// The hooks' code. Each saves the argument registers as a struct cpu_registers and calls cpu_dispatch. If that names a
// function, it jumps there with everything as it came. So a call is forwarded whole whatever the width and the number of
// its arguments, and even to a function that only shares a name with a BLAS routine.
//
// The function may be the loader's binder, to which a PLT passes its slot in x16, or with the mold linker in r11.
#include "cpu/hooks.h"

    .text
    .globl cpu_stubs
    .hidden cpu_stubs
    .type cpu_stubs, %function
    .balign CPU_STUB_BYTES
cpu_stubs:
    .cfi_startproc
    .set number, 0
.rept CPU_HOOKS
#if defined(__x86_64__)
    endbr64
    mov $number, %r10d
    jmp .Lcommon
#else
    hint 34 // bti c
    mov w17, number
    b .Lcommon
#endif
    .balign CPU_STUB_BYTES
    .set number, number + 1
.endr
    .cfi_endproc
    .size cpu_stubs, . - cpu_stubs

    .p2align 4
.Lcommon:
    .cfi_startproc
#if defined(__x86_64__)
    .set FRAME, 200 // the registers; with the return address, a multiple of 16
    sub $FRAME, %rsp
    .cfi_adjust_cfa_offset FRAME
.irp i, 0, 1, 2, 3, 4, 5, 6, 7
    movaps %xmm\i, 16 * \i(%rsp)
.endr
    .set place, 128
.irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r11 // rax counts a variadic call's vectors
    mov %\register, place(%rsp)
    .set place, place + 8
.endr
    mov %r10d, %edi
    mov %rsp, %rsi
    lea FRAME + 8(%rsp), %rdx
    mov FRAME(%rsp), %rcx
    call cpu_dispatch
    mov %rax, %r10
.irp i, 0, 1, 2, 3, 4, 5, 6, 7
    movaps 16 * \i(%rsp), %xmm\i
.endr
    .set place, 128
.irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r11
    mov place(%rsp), %\register
    .set place, place + 8
.endr
    add $FRAME, %rsp
    .cfi_adjust_cfa_offset -FRAME
    test %r10, %r10
    jz 1f
    jmp *%r10
1:  xor %eax, %eax // f2c's subroutines return 0
    ret
#elif defined(__aarch64__)
    .set FRAME, 224 // the frame record, and then the registers
    stp x29, x30, [sp, -FRAME]!
    .cfi_adjust_cfa_offset FRAME
    .cfi_rel_offset x29, 0
    .cfi_rel_offset x30, 8
    mov x29, sp
.irp i, 0, 1, 2, 3, 4, 5, 6, 7
    str q\i, [sp, 16 + 16 * \i]
.endr
.irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8 // x8 says where a large result goes
    str x\i, [sp, 144 + 8 * \i]
.endr
    str x16, [sp, FRAME - 8]
    mov w0, w17
    add x1, sp, 16
    add x2, sp, FRAME
    mov x3, x30
    bl cpu_dispatch
    mov x17, x0 // a guarded function accepts a jump only through x16 or x17
    ldr x16, [sp, FRAME - 8]
.irp i, 0, 1, 2, 3, 4, 5, 6, 7
    ldr q\i, [sp, 16 + 16 * \i]
.endr
.irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8
    ldr x\i, [sp, 144 + 8 * \i]
.endr
    ldp x29, x30, [sp], FRAME
    .cfi_adjust_cfa_offset -FRAME
    .cfi_restore x29
    .cfi_restore x30
    cbz x17, 1f
    br x17
1:  mov x0, 0 // f2c's subroutines return 0
    ret
#else
#error "Sunzi supports x86-64 and aarch64"
#endif
    .cfi_endproc

    .section .note.GNU-stack, "", %progbits
