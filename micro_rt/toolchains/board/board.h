/* What a program can ask of one of QEMU's boards. It starts at main, whose result is QEMU's exit code. */
#ifndef MICRO_RT_BOARD_H
#define MICRO_RT_BOARD_H

#include <stddef.h>
#include <stdint.h>

enum { BOARD_FAULT_EXIT_CODE = 99, BOARD_GUARD_BYTES = 4096, BOARD_STACK_GUARD_BYTES = 1 << 20 };

typedef enum { BOARD_READ, BOARD_WRITE, BOARD_UNALIGNED, BOARD_STACK_OVERFLOW, BOARD_BAD_INSTRUCTION } board_fault_kind;

/* From the linker script. Nothing uses the RAM from board_free to board_ram_end. */
extern unsigned char board_stack_bottom[], board_stack_top[], board_heap[], board_free[], board_ram_end[];

/* The serial port. Both block. */
int board_getc(void);
void board_putc(int byte);

/* QEMU's own standard input and output. The C library's streams go to its standard error. */
size_t board_read(void *data, size_t bytes);
void board_write(const void *data, size_t bytes);
void board_exit(int code) __attribute__((noreturn));

/* The exact number of instructions since the start, plus a constant for these two calls. */
void board_start_counting(void);
uint64_t board_count(void);

/* Makes any access to BOARD_GUARD_BYTES at a multiple of that size a fault, for as long as the CPU has regions left. */
void board_add_guard(const void *start);
void board_remove_guards(void);

/* A program may define this to hear of a fault before it ends. The address is 0 if the CPU does not tell it. */
void board_on_fault(board_fault_kind kind, uintptr_t address);

/* Between the start-up code of an architecture and system.c. */
void board_run(void);
intptr_t board_semihost(uintptr_t operation, const void *arguments);
void board_fault(board_fault_kind kind, uintptr_t address) __attribute__((noreturn));

#endif
