// glibc's dlsym takes its scope from its return address. So this asks sunzi_dlsym_target where to go, and then jumps
// there with the caller's arguments and return address as they came.
    .text
    .globl dlsym
    .type dlsym, %function
    .p2align 4
dlsym:
.Ldlsym:
    .cfi_startproc
#if defined(__x86_64__)
    endbr64
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    mov 24(%rsp), %rdx
    call sunzi_dlsym_target
    mov (%rsp), %rdi
    mov 8(%rsp), %rsi
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    jmp *%rax
#elif defined(__aarch64__)
    hint 34 // bti c
    stp x29, x30, [sp, -32]!
    .cfi_adjust_cfa_offset 32
    .cfi_rel_offset x29, 0
    .cfi_rel_offset x30, 8
    mov x29, sp
    stp x0, x1, [sp, 16]
    mov x2, x30
    bl sunzi_dlsym_target
    mov x16, x0 // a guarded function accepts a jump only through x16 or x17
    ldp x0, x1, [sp, 16]
    ldp x29, x30, [sp], 32
    .cfi_adjust_cfa_offset -32
    .cfi_restore x29
    .cfi_restore x30
    br x16
#endif
    .cfi_endproc
    .size dlsym, . - dlsym

// A wrapper before us that chains by dlvsym passes over a symbol that lacks the version that it names. Each
// version is a jump of its own, since the linker drops an unversioned symbol that has the address of a versioned one.
.macro versioned alias, symbol
    .globl \alias
    .type \alias, %function
\alias:
#if defined(__x86_64__)
    endbr64
    jmp .Ldlsym
#else
    hint 34 // bti c
    b .Ldlsym
#endif
    .size \alias, . - \alias
    .symver \alias, \symbol
.endm

    versioned sunzi_dlsym_newest, dlsym@GLIBC_2.34
#if defined(__x86_64__)
    versioned sunzi_dlsym_oldest, dlsym@GLIBC_2.2.5
#else
    versioned sunzi_dlsym_oldest, dlsym@GLIBC_2.17
#endif

    .section .note.GNU-stack, "", %progbits
