// sunzi_look_up_in, of scope.h. A shadow stack would refuse its returns. This file does not claim to suit one, so the
// loader enables none.
    .text
    .globl sunzi_look_up_in
    .hidden sunzi_look_up_in
    .type sunzi_look_up_in, %function
    .p2align 4
sunzi_look_up_in:
    .cfi_startproc
#if defined(__x86_64__)
    endbr64
    lea 1f(%rip), %rax
    push %rax
    .cfi_adjust_cfa_offset 8
    push %r8 // the way back
    .cfi_adjust_cfa_offset 8
    jmp *%rcx
    .cfi_adjust_cfa_offset -16
1:  ret
#elif defined(__aarch64__)
    hint 34 // bti c
    stp x29, x30, [sp, -16]!
    .cfi_adjust_cfa_offset 16
    .cfi_rel_offset x29, 0
    .cfi_rel_offset x30, 8
    mov x29, sp
    .cfi_def_cfa_register x29
    adr x30, 2f
    tbz w5, 0, 1f
    hint 25 // paciasp
1:  stp x29, x30, [sp, -16]! // for the way back to pop
    mov x30, x4
    mov x16, x3 // a guarded function accepts a jump only through x16 or x17
    br x16
2:  ldp x29, x30, [sp], 16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret
#endif
    .cfi_endproc
    .size sunzi_look_up_in, . - sunzi_look_up_in

    .section .note.GNU-stack, "", %progbits
