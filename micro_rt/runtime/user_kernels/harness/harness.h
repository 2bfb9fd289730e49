/* Between harness.c and the machine that it runs on: on_host.c or on_board.c. */
#ifndef MICRO_RT_HARNESS_H
#define MICRO_RT_HARNESS_H

#include "micro_rt_kernel.h"

/* In the order of Event in c_protocol.py. */
typedef enum {
    MICRO_RT_RETURNED,
    MICRO_RT_FINISHED,
    MICRO_RT_READ,
    MICRO_RT_WROTE,
    MICRO_RT_ACCESSED,
    MICRO_RT_UNALIGNED,
    MICRO_RT_STACK_OVERFLOW,
    MICRO_RT_BAD_INSTRUCTION,
    MICRO_RT_OUT_OF_MEMORY
} micro_rt_event;

extern micro_rt_kernel *const micro_rt_entry; /* defined apart, so that no name here can clash with the kernel's */

/* Tells micro-rt of a fault. Nothing may run after that. */
void micro_rt_report_fault(micro_rt_event event, uintptr_t address);

/* Returns the size of a page, which is also the size of a guard. */
size_t micro_rt_open(void);
/* False at the end of the input. */
int micro_rt_receive(void *data, size_t bytes);
void micro_rt_send(const void *data, size_t bytes);

/* Whole pages between two guards, or null. They do not lie where recent ones did, as two layers' weights would not. */
unsigned char *micro_rt_take_pages(size_t bytes);
void micro_rt_release_pages(unsigned char *pages, size_t bytes);
/* Both do what the machine can: a board has few guards and no read-only RAM, and a PC's guards are always up. */
void micro_rt_raise_guard(const unsigned char *guard);
void micro_rt_make_read_only(unsigned char *pages, size_t bytes);

/* A layer's calls find this byte on the stack. Its end gives the bytes of stack that they used, or 0 on a PC. */
void micro_rt_begin_layer(int fill);
size_t micro_rt_end_layer(void);

/* Calls the kernel. A PC counts no instructions. */
int micro_rt_call(const micro_rt_layer *layer, void *const pointers[], uint64_t *instructions);
void micro_rt_pause_counting(void);
void micro_rt_resume_counting(void);

#endif
