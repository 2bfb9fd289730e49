/* Start-up code for QEMU's Cortex-M boards: the MPS2 for Armv7-M, and the MPS3's AN547 for Armv8.1-M. */
#include "board.h"

#if __ARM_ARCH >= 8
enum { UART = 0x49303000, FPGA = 0x49302000 };
#else
enum { UART = 0x40004000, FPGA = 0x40028000 };
#endif
enum { NANOSECONDS_PER_INSTRUCTION = 128 }; /* QEMU's -icount shift=7: over two ticks, so rounding is exact */

#define REGISTER(address) (*(volatile uint32_t *)(uintptr_t)(address))
#define UART_DATA REGISTER(UART)
#define UART_STATE REGISTER(UART + 4)
#define UART_CONTROL REGISTER(UART + 8)
#define UART_DIVIDER REGISTER(UART + 16)
#define FPGA_SECONDS REGISTER(FPGA + 16)
#define FPGA_TICKS REGISTER(FPGA + 24)
#define CCR REGISTER(0xE000ED14)
#define CFSR REGISTER(0xE000ED28)
#define MMFAR REGISTER(0xE000ED34)
#define BFAR REGISTER(0xE000ED38)
#define CPACR REGISTER(0xE000ED88)
#define MPU_TYPE REGISTER(0xE000ED90)
#define MPU_CTRL REGISTER(0xE000ED94)
#define MPU_RNR REGISTER(0xE000ED98)
#define MPU_RBAR REGISTER(0xE000ED9C)
#define MPU_RASR_OR_RLAR REGISTER(0xE000EDA0)

enum { TRANSMITTER = 1, RECEIVER = 2 };
enum { MPU_ENABLE = 1, MPU_DEFAULT_MAP = 4, FPU_FULL_ACCESS = 0xF << 20, TRAP_UNALIGNED = 8 };
enum { STACKED_PC = 6 };
enum { STACKING_ERRORS = 0x1010, MMFAR_VALID = 1 << 7, BFAR_VALID = 1 << 15, UNALIGNED = 1 << 24 };

void board_reset(void);
void board_start(void);
void board_hard_fault(const uintptr_t *frame);

static uint32_t regions_used, clock_mhz, start_ticks, start_seconds;
static uint64_t handler_stack[256];

intptr_t board_semihost(uintptr_t operation, const void *arguments)
{
    register uintptr_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return (intptr_t)r0;
}

int board_getc(void)
{
    while (!(UART_STATE & RECEIVER)) {
    }
    return (int)(UART_DATA & 0xFF);
}

void board_putc(int byte)
{
    while (UART_STATE & TRANSMITTER) {
    }
    UART_DATA = (uint8_t)byte;
}

void board_start_counting(void)
{
    start_seconds = FPGA_SECONDS;
    start_ticks = FPGA_TICKS;
}

/* The seconds tell how often the ticks have wrapped. */
uint64_t board_count(void)
{
    const uint32_t low = FPGA_TICKS - start_ticks, per_thousand = clock_mhz * NANOSECONDS_PER_INSTRUCTION;
    const uint64_t roughly = (uint64_t)(FPGA_SECONDS - start_seconds) * clock_mhz * 1000000;
    const uint64_t ticks = (roughly + 0x80000000u - low) >> 32 << 32 | low;
    return (ticks * 1000 + per_thousand / 2) / per_thousand;
}

/* The counter's rate is not the board's documented one in every QEMU, so it is timed over 1,024 microseconds. */
static void measure_clock(void)
{
    uint32_t rounds = 1024000 / NANOSECONDS_PER_INSTRUCTION / 2;
    board_start_counting();
    __asm__ volatile(".syntax unified\n1:\tsubs %0, #1\n\tbne 1b" : "+l"(rounds) : : "cc", "memory");
    clock_mhz = (FPGA_TICKS - start_ticks + 512) / 1024;
}

static void add_region(uint32_t start, uint32_t attributes)
{
    if (regions_used < (MPU_TYPE >> 8 & 0xFF)) {
        MPU_RNR = regions_used++;
        MPU_RBAR = start;
        MPU_RASR_OR_RLAR = attributes | MPU_ENABLE;
        __asm__ volatile("dsb\n\tisb" ::: "memory");
    }
}

static void forbid(uint32_t start, uint32_t bytes)
{
#if __ARM_ARCH >= 8 /* no permission shuts privileged code out, but two regions that overlap do */
    add_region(start, start + bytes - 32);
    add_region(start, start + bytes - 32);
#else
    add_region(start, (uint32_t)(__builtin_ctz(bytes) - 1) << 1);
#endif
}

void board_add_guard(const void *start) { forbid((uintptr_t)start, BOARD_GUARD_BYTES); }

/* Null pointers and the stack keep theirs. The CPU reads its vectors past the MPU. */
void board_remove_guards(void)
{
    while (regions_used) {
        MPU_RNR = --regions_used;
        MPU_RASR_OR_RLAR = 0;
    }
    forbid(0, 1 << 20);
    forbid((uintptr_t)board_stack_bottom - BOARD_STACK_GUARD_BYTES, BOARD_STACK_GUARD_BYTES);
}

/* The CPU does not say whether an access was a read, but the instruction does. */
static int is_load(uint16_t first_half)
{
    if (first_half >= 0xE800) {
        return first_half & 0x10;
    }
    return first_half >> 12 == 5 ? (first_half >> 9 & 7) >= 3 : first_half & 0x800;
}

__attribute__((used)) void board_hard_fault(const uintptr_t *frame)
{
    const uint32_t status = CFSR;
    if (status & STACKING_ERRORS) {
        board_fault(BOARD_STACK_OVERFLOW, 0);
    }
    if (status & (MMFAR_VALID | BFAR_VALID)) {
        const board_fault_kind kind = is_load(*(const uint16_t *)frame[STACKED_PC]) ? BOARD_READ : BOARD_WRITE;
        board_fault(kind, status & MMFAR_VALID ? MMFAR : BFAR);
    }
    board_fault(status & UNALIGNED ? BOARD_UNALIGNED : BOARD_BAD_INSTRUCTION, 0);
}

__attribute__((naked)) static void hard_fault(void) { __asm__("mrs r0, psp\n\tbl board_hard_fault"); }

__attribute__((used)) void board_start(void)
{
    CPACR |= FPU_FULL_ACCESS;
#ifdef __ARM_ARCH_6M__
    CCR |= TRAP_UNALIGNED;
#endif
    measure_clock();
    UART_DIVIDER = 16;
    UART_CONTROL = TRANSMITTER | RECEIVER;
    (void)UART_DATA; /* QEMU offers the port its input only after a read */
    MPU_CTRL = MPU_ENABLE | MPU_DEFAULT_MAP;
    __asm__ volatile("dsb\n\tisb" ::: "memory");
    board_run();
}

/* The program gets the second stack pointer, so that the fault handler has a stack even when that one overflows. */
__attribute__((naked)) void board_reset(void)
{
    __asm__(".syntax unified\n\t"
            "ldr r0, =board_stack_top\n\t"
            "msr psp, r0\n\t"
            "movs r0, #2\n\t"
            "msr control, r0\n\t"
            "isb\n\t"
            "bl board_start\n\t"
            ".ltorg");
}

/* The faults that are not enabled arrive as a HardFault. */
__attribute__((section(".boot"), used)) static const struct {
    uint64_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = {handler_stack + 256, board_reset, hard_fault, hard_fault};
