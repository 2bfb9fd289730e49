/* What is the same on every board: semihosting, by which QEMU lends its streams, and what a C library needs below it. */
#include <stdio.h>
#include <sys/stat.h>

#include "board.h"

enum { SYS_OPEN = 1, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT_EXTENDED = 0x20, APPLICATION_EXIT = 0x20026 };
enum { INPUT, OUTPUT, LOG };

typedef void constructor(void);
extern constructor *const board_constructors[], *const board_constructors_end[];
int main(void);

/* Returns how many bytes it moved, which is fewer only at the end of the stream. */
static size_t transfer(int stream, const void *data, size_t bytes)
{
    static intptr_t handles[3];
    size_t done = 0, moved = 1;
    if (!handles[stream]) {
        const uintptr_t console[] = {(uintptr_t) ":tt", 4u * (unsigned)stream, 3}; /* the modes "r", "w" and "a" */
        handles[stream] = board_semihost(SYS_OPEN, console);
    }
    for (; done < bytes && moved; done += moved) {
        const uintptr_t block[] = {(uintptr_t)handles[stream], (uintptr_t)data + done, bytes - done};
        moved = bytes - done - (size_t)board_semihost(stream == INPUT ? SYS_READ : SYS_WRITE, block);
    }
    return done;
}

size_t board_read(void *data, size_t bytes) { return transfer(INPUT, data, bytes); }

void board_write(const void *data, size_t bytes) { transfer(OUTPUT, data, bytes); }

void board_exit(int code)
{
    const uintptr_t block[] = {APPLICATION_EXIT, (uintptr_t)code};
    for (;;) {
        board_semihost(SYS_EXIT_EXTENDED, block);
    }
}

__attribute__((weak)) void board_on_fault(board_fault_kind kind, uintptr_t address)
{
    (void)kind, (void)address;
}

void board_fault(board_fault_kind kind, uintptr_t address)
{
    const int is_below_stack = (uintptr_t)board_stack_bottom - 1 - address < BOARD_STACK_GUARD_BYTES;
    board_on_fault(is_below_stack ? BOARD_STACK_OVERFLOW : kind, address);
    board_exit(BOARD_FAULT_EXIT_CODE);
}

__attribute__((used)) void board_run(void)
{
    constructor *const *each;
    board_remove_guards();
    for (each = board_constructors; each != board_constructors_end; ++each) {
        (*each)();
    }
    board_exit(main());
}

/* The C library's system calls are weak, so that a program can bring its own. There are no files. */
#define SYSTEM_CALL(declaration) declaration; __attribute__((weak)) declaration

SYSTEM_CALL(void _exit(int code)) { board_exit(code); }

#ifdef __PICOLIBC__
#define _sbrk sbrk
#define _getpid getpid
#define _kill kill

static int log_byte(char byte, FILE *stream) { return (void)stream, (int)transfer(LOG, &byte, 1); }

static FILE log_stream = FDEV_SETUP_STREAM(log_byte, NULL, NULL, _FDEV_SETUP_WRITE);
__attribute__((weak)) FILE *const stdin = &log_stream, *const stdout = &log_stream, *const stderr = &log_stream;
#else
SYSTEM_CALL(int _write(int file, const void *data, size_t bytes)) { return (void)file, (int)transfer(LOG, data, bytes); }
SYSTEM_CALL(int _read(void)) { return 0; }
SYSTEM_CALL(int _close(void)) { return -1; }
SYSTEM_CALL(int _lseek(void)) { return -1; }
SYSTEM_CALL(int _isatty(void)) { return 1; }
SYSTEM_CALL(int _fstat(int file, struct stat *status)) { return (void)file, status->st_mode = S_IFCHR, 0; }
SYSTEM_CALL(void _fini(void)) {}
#endif

SYSTEM_CALL(int _getpid(void)) { return 1; }
SYSTEM_CALL(int _kill(int process, int signal)) { (void)process, board_exit(128 + signal); }

SYSTEM_CALL(void *_sbrk(ptrdiff_t bytes))
{
    static unsigned char *end = board_heap;
    return bytes > board_free - end ? (void *)-1 : (end += bytes) - bytes;
}
