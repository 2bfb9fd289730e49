/* Start-up code for QEMU's mps2-an386, a Cortex-M4 with an FPU. What main returns is QEMU's exit code. */
#include <stdint.h>

#define CPACR (*(volatile uint32_t *)0xE000ED88)
#define FPU_FULL_ACCESS (0xFu << 20)
#define SYS_EXIT_EXTENDED 0x20 /* the plain SYS_EXIT cannot pass a code */
#define APPLICATION_EXIT 0x20026
#define FAULT_EXIT_CODE 99

extern uint32_t stack_top[];
int main(void);
void reset(void);

static void leave(int code)
{
    const uint32_t block[] = {APPLICATION_EXIT, (uint32_t)code};
    register uint32_t operation __asm__("r0") = SYS_EXIT_EXTENDED;
    register const uint32_t *argument __asm__("r1") = block;
    __asm__ volatile("bkpt 0xab" : "+r"(operation) : "r"(argument) : "memory");
}

static void fault(void) { leave(FAULT_EXIT_CODE); }

/* QEMU loads .data in place and starts with RAM cleared. A real board must copy and clear here. */
void reset(void)
{
    CPACR |= FPU_FULL_ACCESS;
    __asm__ volatile("dsb\n\tisb" ::: "memory");
    leave(main());
}

/* The faults that are not enabled arrive as a HardFault. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, fault, fault};
