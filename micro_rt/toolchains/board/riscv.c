/* Start-up code for QEMU's board "virt" with a 32-bit RISC-V CPU. */
#include "board.h"

#define UART_DATA (*(volatile uint8_t *)0x10000000)
#define UART_STATUS (*(volatile uint8_t *)0x10000005)

/* These are `csrr` and `csrw`, which some assemblers take only if -march names Zicsr, and others only if it does not. */
#define READ_CSR(number, value) __asm__ volatile(".insn i 0x73, 2, %0, x0, %1" : "=r"(value) : "i"(number) : "memory")
#define WRITE_CSR(number, value) __asm__ volatile(".insn i 0x73, 1, x0, %0, %1" ::"r"(value), "i"(number) : "memory")

enum { MSTATUS = 0x300, MTVEC = 0x305, MCAUSE = 0x342, MTVAL = 0x343, PMPCFG = 0x3A0, PMPADDR = 0x3B0 };
enum { MINSTRET = 0xB02 - 0x1000, MINSTRETH = 0xB82 - 0x1000 }; /* as signed numbers of 12 bits */
enum { RECEIVED = 1, CAN_TRANSMIT = 0x20 };
enum { FPU_ON = 1 << 13, ACCESS_AS_USER = 1 << 17 }; /* the PMP does not check the machine mode's own accesses */
enum { REGIONS = 8, POWER_OF_TWO = 0x18, ALL_ACCESS = 7 };
enum { LOAD_MISALIGNED = 4, LOAD_FAULT, STORE_MISALIGNED, STORE_FAULT };

void board_start(void);
void board_trap(void);
void board_trap_entry(void);

static uint32_t regions[REGIONS], regions_used;
static uint64_t start_count;

__asm__(".section .boot, \"ax\"\n"
        ".globl board_reset, board_trap_entry, board_semihost\n"
        "board_reset:\n"
        "    la sp, board_stack_top\n"
        "    la tp, board_thread_data\n"
        "    tail board_start\n"
        ".balign 4\n"
        "board_trap_entry:\n"
        "    la sp, board_stack_top\n"
        "    tail board_trap\n"
        ".balign 16\n"
        ".option push\n"
        ".option norvc\n"
        "board_semihost:\n" /* QEMU knows this ebreak by its neighbours */
        "    slli x0, x0, 0x1f\n"
        "    ebreak\n"
        "    srai x0, x0, 7\n"
        "    ret\n"
        ".option pop\n"
        ".text");

int board_getc(void)
{
    while (!(UART_STATUS & RECEIVED)) {
    }
    return UART_DATA;
}

void board_putc(int byte)
{
    while (!(UART_STATUS & CAN_TRANSMIT)) {
    }
    UART_DATA = (uint8_t)byte;
}

/* It takes the same instructions whether or not the low word wraps in between. */
static uint64_t instructions(void)
{
    uint32_t before, low, after;
    READ_CSR(MINSTRETH, before);
    READ_CSR(MINSTRET, low);
    READ_CSR(MINSTRETH, after);
    return (uint64_t)(after - ((after - before) & low >> 31)) << 32 | low;
}

void board_start_counting(void) { start_count = instructions(); }

uint64_t board_count(void) { return instructions() - start_count; }

/* The first region that holds an address decides, so one that allows everything comes last. */
static void write_regions(void)
{
    uint32_t modes[REGIONS / 4] = {0}, i;
    for (i = 0; i < regions_used; ++i) {
        modes[i / 4] |= (uint32_t)POWER_OF_TWO << 8 * (i % 4);
    }
    WRITE_CSR(PMPADDR + 0, regions[0]);
    WRITE_CSR(PMPADDR + 1, regions[1]);
    WRITE_CSR(PMPADDR + 2, regions[2]);
    WRITE_CSR(PMPADDR + 3, regions[3]);
    WRITE_CSR(PMPADDR + 4, regions[4]);
    WRITE_CSR(PMPADDR + 5, regions[5]);
    WRITE_CSR(PMPADDR + 6, regions[6]);
    WRITE_CSR(PMPADDR + 7, regions[7]);
    WRITE_CSR(PMPCFG + 0, modes[0]);
    WRITE_CSR(PMPCFG + 1, modes[1]);
    __asm__ volatile("sfence.vma" ::: "memory");
}

static void forbid(uint32_t start, uint32_t bytes)
{
    if (regions_used < REGIONS) {
        regions[regions_used++] = (start + bytes / 2 - 1) >> 2;
        write_regions();
    }
}

void board_add_guard(const void *start) { forbid((uintptr_t)start, BOARD_GUARD_BYTES); }

/* Null pointers and the stack keep theirs. */
void board_remove_guards(void)
{
    regions_used = 0;
    forbid(0, 1 << 20);
    forbid((uintptr_t)board_stack_bottom - BOARD_STACK_GUARD_BYTES, BOARD_STACK_GUARD_BYTES);
}

__attribute__((used)) void board_trap(void)
{
    uintptr_t cause, address;
    READ_CSR(MCAUSE, cause);
    READ_CSR(MTVAL, address);
    if (cause == LOAD_FAULT || cause == STORE_FAULT) {
        board_fault(cause == LOAD_FAULT ? BOARD_READ : BOARD_WRITE, address);
    }
    if (cause == LOAD_MISALIGNED || cause == STORE_MISALIGNED) {
        board_fault(BOARD_UNALIGNED, address);
    }
    board_fault(BOARD_BAD_INSTRUCTION, 0);
}

__attribute__((used)) void board_start(void)
{
    WRITE_CSR(MTVEC, board_trap_entry);
    WRITE_CSR(PMPADDR + REGIONS, UINT32_MAX);
    WRITE_CSR(PMPCFG + REGIONS / 4, POWER_OF_TWO | ALL_ACCESS);
    WRITE_CSR(MSTATUS, FPU_ON | ACCESS_AS_USER);
    board_run();
}
