/* The harness as a process on a PC. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for POSIX under -std=c99, and for REG_ERR */
#endif
#include <stdio.h>
#include <stdlib.h>

#include "harness.h"

static FILE *requests, *replies;
static size_t page;
static int stack_fill;

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#include <windows.h>

static LONG WINAPI on_fault(EXCEPTION_POINTERS *exception)
{
    const EXCEPTION_RECORD *record = exception->ExceptionRecord;
    if (record->ExceptionCode == EXCEPTION_ACCESS_VIOLATION) {
        const micro_rt_event event = record->ExceptionInformation[0] == 1 ? MICRO_RT_WROTE : MICRO_RT_READ;
        micro_rt_report_fault(event, record->ExceptionInformation[1]);
    }
    return EXCEPTION_EXECUTE_HANDLER;
}

static void open_system(void)
{
    page = 4096;
    _setmode(0, _O_BINARY);
    _setmode(1, _O_BINARY);
    SetUnhandledExceptionFilter(on_fault);
}

unsigned char *micro_rt_take_pages(size_t bytes)
{
    unsigned char *start = VirtualAlloc(NULL, bytes + 2 * page, MEM_RESERVE, PAGE_NOACCESS);
    return start ? VirtualAlloc(start + page, bytes, MEM_COMMIT, PAGE_READWRITE) : NULL;
}

void micro_rt_release_pages(unsigned char *pages, size_t bytes) { VirtualFree(pages, bytes, MEM_DECOMMIT); }

void micro_rt_make_read_only(unsigned char *pages, size_t bytes)
{
    DWORD before;
    VirtualProtect(pages, bytes, PAGE_READONLY, &before);
}
#else
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static struct sigaction earlier_action;

static void on_fault(int number, siginfo_t *fault, void *context)
{
    micro_rt_event event = MICRO_RT_ACCESSED;
#if defined(__linux__) && defined(__x86_64__)
    event = ((ucontext_t *)context)->uc_mcontext.gregs[REG_ERR] & 2 ? MICRO_RT_WROTE : MICRO_RT_READ;
    if (fault->si_code == SI_KERNEL) { /* there is no address for an SSE load that needs alignment */
        event = MICRO_RT_UNALIGNED;
    }
#endif
    (void)context;
    micro_rt_report_fault(event, (uintptr_t)fault->si_addr);
    if (earlier_action.sa_handler == SIG_DFL) {
        _exit(EXIT_FAILURE);
    }
    sigaction(number, &earlier_action, NULL); /* the fault comes again, and a sanitizer names the line */
}

static void open_system(void)
{
    static struct sigaction action;
    page = (size_t)sysconf(_SC_PAGESIZE);
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGBUS, &action, NULL);
    sigaction(SIGSEGV, &action, &earlier_action);
}

unsigned char *micro_rt_take_pages(size_t bytes)
{
    unsigned char *start = mmap(NULL, bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    return start != MAP_FAILED && mprotect(start + page, bytes, PROT_READ | PROT_WRITE) == 0 ? start + page : NULL;
}

/* The memory goes back, and the addresses stay taken. */
void micro_rt_release_pages(unsigned char *pages, size_t bytes)
{
    (void)mmap(pages, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_FIXED, -1, 0);
}

void micro_rt_make_read_only(unsigned char *pages, size_t bytes) { mprotect(pages, bytes, PROT_READ); }
#endif

/* Points standard input and output at the log, so that a kernel that reads or prints cannot disturb the messages. */
size_t micro_rt_open(void)
{
    open_system();
    requests = fdopen(dup(0), "rb");
    replies = fdopen(dup(1), "wb");
    if (!requests || !replies || dup2(2, 1) < 0 || dup2(2, 0) < 0) {
        perror("micro-rt's harness");
        exit(EXIT_FAILURE);
    }
    setvbuf(replies, NULL, _IONBF, 0); /* both must outlive a crash */
    setvbuf(stdout, NULL, _IONBF, 0);
    return page;
}

int micro_rt_receive(void *data, size_t bytes) { return fread(data, 1, bytes, requests) == bytes; }

void micro_rt_send(const void *data, size_t bytes) { fwrite(data, 1, bytes, replies); }

void micro_rt_raise_guard(const unsigned char *guard) { (void)guard; }

void micro_rt_begin_layer(int fill) { stack_fill = fill; }

size_t micro_rt_end_layer(void) { return 0; }

/* The pointers are volatile so that the compiler can neither drop the filling nor move it into the caller's frame. */
static void fill_stack(void)
{
    void *(*volatile fill)(void *, int, size_t) = memset;
    unsigned char frame[1 << 15];
    fill(frame, stack_fill, sizeof frame);
}

int micro_rt_call(const micro_rt_layer *layer, void *const pointers[], uint64_t *instructions)
{
    void (*volatile prepare)(void) = fill_stack;
    *instructions = 0;
    prepare();
    return micro_rt_entry(layer, (const void *const *)pointers, pointers + layer->input_count);
}

void micro_rt_pause_counting(void) {}

void micro_rt_resume_counting(void) {}
