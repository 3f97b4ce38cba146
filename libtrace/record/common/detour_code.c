#include "record/common/detour_code.h"

#define POP(name) "pop %" name "\n.cfi_adjust_cfa_offset -8\n"

/* clang-format off */
__asm__(".pushsection .text\n"
        ".balign 32\n"
        ".globl ember_detour_code\n"
        ".hidden ember_detour_code\n"
        ".type ember_detour_code, %function\n"
        "ember_detour_code:\n"
        ".cfi_startproc\n"
        ".cfi_def_cfa_offset 72\n"
        ".cfi_offset %rbx, -72\n"
        ".cfi_offset %rip, -16\n"
        ".cfi_offset %rsp, -8\n"
        "syscall\n"
        "test %rax, %rax\n"
        "js 1f\n"
        "add %rax, %rbx\n"
        "1: mov %rbx, %rax\n"
        POP("rbx")
        ".cfi_restore %rbx\n"
        POP("rdi") POP("rsi") POP("rdx") POP("r10") POP("r8")
        "popf\n"
        ".cfi_adjust_cfa_offset -8\n"
        POP("rcx")
        ".cfi_register %rip, %rcx\n"
        POP("rsp")
        ".cfi_val_offset %rsp, 0\n"
        "jmp *%rcx\n"
        ".cfi_endproc\n"
        ".balign 32, 0\n"
        ".size ember_detour_code, . - ember_detour_code\n"
        ".popsection\n");
/* clang-format on */
