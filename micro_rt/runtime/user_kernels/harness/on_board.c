/* The harness as firmware on one of QEMU's boards, where it also counts instructions and measures the stack. */
#include <stdio.h>

#include "board.h"
#include "harness.h"

#ifdef __riscv
#define READ_STACK_POINTER "mv %0, sp"
#define RETURN "ret"
#else
#define READ_STACK_POINTER "mov %0, sp"
#define RETURN "bx lr"
#endif

enum { PAGE = BOARD_GUARD_BYTES, HARNESS_STACK_BYTES = 1024 };

static unsigned char *first_page, *next_page;
static size_t bytes_taken; /* by this layer */
static unsigned char *kernel_stack_top;
static uint32_t stack_fill;
static uint64_t counted, overhead;

void board_on_fault(board_fault_kind kind, uintptr_t address)
{
    static const micro_rt_event events[] = {MICRO_RT_READ, MICRO_RT_WROTE, MICRO_RT_UNALIGNED, MICRO_RT_STACK_OVERFLOW,
                                            MICRO_RT_BAD_INSTRUCTION};
    micro_rt_report_fault(events[kind], address);
}

int micro_rt_receive(void *data, size_t bytes) { return board_read(data, bytes) == bytes; }

void micro_rt_send(const void *data, size_t bytes) { board_write(data, bytes); }

/* The free RAM is a ring. */
unsigned char *micro_rt_take_pages(size_t bytes)
{
    const size_t with_guards = bytes + 2 * PAGE, left = (size_t)(board_ram_end - next_page);
    if (with_guards > left) {
        bytes_taken += left;
        next_page = first_page;
    }
    bytes_taken += with_guards;
    next_page += with_guards;
    return bytes_taken <= (size_t)(board_ram_end - first_page) ? next_page - PAGE - bytes : NULL;
}

void micro_rt_release_pages(unsigned char *pages, size_t bytes) { (void)pages, (void)bytes; }

void micro_rt_raise_guard(const unsigned char *guard) { board_add_guard(guard); }

void micro_rt_make_read_only(unsigned char *pages, size_t bytes) { (void)pages, (void)bytes; }

void micro_rt_begin_layer(int fill)
{
    volatile uint32_t *word = (uint32_t *)(void *)board_stack_bottom;
    const uint32_t pattern = stack_fill = (uint32_t)fill * 0x01010101u;
    const void *const end = board_stack_top - HARNESS_STACK_BYTES;
    while (word != end) {
        *word++ = pattern;
    }
    bytes_taken = 0;
    kernel_stack_top = board_stack_bottom;
}

size_t micro_rt_end_layer(void)
{
    const uint32_t *word = (uint32_t *)(void *)board_stack_bottom;
    while (word != (void *)kernel_stack_top && *word == stack_fill) {
        ++word;
    }
    board_remove_guards();
    return (size_t)(kernel_stack_top - (const unsigned char *)word);
}

void micro_rt_pause_counting(void) { counted += board_count(); }

void micro_rt_resume_counting(void) { board_start_counting(); }

/* The kernel's stack begins below all that the harness uses, so that only the kernel leaves marks on it. */
static int call_below(micro_rt_kernel *kernel, const micro_rt_layer *layer, void *const inputs[], void *const outputs[])
{
    volatile int gap[HARNESS_STACK_BYTES / sizeof(int)];
    __asm__ volatile(READ_STACK_POINTER : "=r"(kernel_stack_top) : "r"(gap) : "memory");
    gap[0] = kernel(layer, (const void *const *)inputs, outputs);
    return gap[0];
}

static int measure(micro_rt_kernel *kernel, const micro_rt_layer *layer, void *const inputs[], void *const outputs[])
{
    int (*volatile call)(micro_rt_kernel *, const micro_rt_layer *, void *const[], void *const[]) = call_below;
    int status;
    counted = 0;
    board_start_counting();
    status = call(kernel, layer, inputs, outputs);
    counted += board_count();
    return status;
}

/* Through this, the calibration and the kernel run the very same instructions. */
static int (*volatile const measured)(micro_rt_kernel *, const micro_rt_layer *, void *const[], void *const[]) = measure;

int micro_rt_call(const micro_rt_layer *layer, void *const pointers[], uint64_t *instructions)
{
    const int status = measured(micro_rt_entry, layer, pointers, pointers + layer->input_count);
    *instructions = counted - overhead;
    return status;
}

micro_rt_kernel micro_rt_one_instruction;
__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl micro_rt_one_instruction\n"
        ".type micro_rt_one_instruction, %function\n"
        "micro_rt_one_instruction: " RETURN "\n"
        ".popsection");

size_t micro_rt_open(void)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    first_page = next_page = board_free + (0 - (uintptr_t)board_free) % PAGE;
    measured(micro_rt_one_instruction, NULL, NULL, NULL);
    overhead = counted - 1;
    return PAGE;
}
