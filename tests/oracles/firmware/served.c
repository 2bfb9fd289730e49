/* A firmware for the model y = (x + 3) * 2, or with SEQUENCE for a running total from 100, that misbehaves on request.
 * Tensors of the former: 0 input, SUM_TENSOR the sum, OUTPUT_TENSOR the output.
 * Its arguments are words such as `noise=50`; most name the number of the inference that they affect. */
#define _POSIX_C_SOURCE 200809L
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "golden.h"

int golden_serve(void);

enum { COUNT = GOLDEN_OUTPUT_0_BYTES / 4 };

static char **words;
static jmp_buf boot;
static long inferences, bytes_in, column;

static long setting(const char *name)
{
    char **word;
    for (word = words; *word; ++word) {
        if (!strncmp(*word, name, strlen(name)) && (*word)[strlen(name)] == '=') {
            return atol(*word + strlen(name) + 1);
        }
    }
    return -1;
}

/* Whether the vector that begins with this value is to go wrong. */
static int is_wrong(uint32_t first) { return setting("wrong") >= 0 && first == (uint32_t)setting("wrong"); }

static void wait_for(long milliseconds)
{
    const struct timespec time = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    fflush(stdout);
    nanosleep(&time, NULL);
}

/* One byte in `noise` has a bit flipped, and as many are lost. */
static int damaged(int byte)
{
    const long chance = setting("noise") > 0 ? rand() % setting("noise") : 2;
    return chance == 0 ? byte ^ 1 << rand() % 8 : chance == 1 ? -1 : byte;
}

int golden_getc(void)
{
    int byte;
    do {
        fflush(stdout);
        if ((byte = getchar()) < 0) {
            return -1;
        }
        if (setting("echo") > 0) {
            putchar(byte);
        }
        column = byte == '\n' ? 0 : column + 1;
        byte = setting("buffer") > 0 && column > setting("buffer") ? 0 : byte;
    } while ((byte = damaged(byte)) < 0 || (setting("deaf") >= 0 && ++bytes_in > setting("deaf")));
    return byte;
}

void golden_putc(int byte)
{
    if (byte == '\n' && setting("echo") > 0) {
        putchar('\r');
    }
    if ((byte = damaged(byte)) >= 0) {
        putchar(byte == setting("stuck") ? byte + 1 : byte);
    }
}

static void show(int index, const void *data)
{
    if (setting("layers") > 0 && golden_probe.on_tensor) {
        golden_probe.on_tensor(index, data);
    }
}

static void show_model(void)
{
    static unsigned char model[4096];
    FILE *file = fopen(MODEL, "rb");
    golden_probe.model_bytes = (long)fread(model, 1, sizeof model, file);
    golden_probe.model = model;
    model[100] ^= (unsigned char)setting("stale");
    fclose(file);
}

#ifdef SEQUENCE
static uint32_t total = 100;

#ifdef RESET
int golden_reset(void)
{
    total = 100;
    return 0;
}
#endif

static void compute(const uint32_t *x, uint32_t *y)
{
    show(0, x);
    show(2, &total);
    *y = total += *x + is_wrong(*x);
    show(3, y);
}
#else
static void compute(const uint32_t *x, uint32_t *y)
{
    uint32_t sum[COUNT];
    int at;
    for (at = 0; at < COUNT; ++at) {
        sum[at] = x[at] + 3;
    }
    sum[7] += is_wrong(x[0]) || inferences == setting("once");
    sum[7] ^= setting("hidden") > 0 ? 0x80000000 : 0;
    for (at = 0; at < COUNT; ++at) {
        y[at] = sum[at] * 2;
    }
    show(0, x);
    show(SUM_TENSOR, sum);
    show(OUTPUT_TENSOR, y);
    y[1] += setting("copy") > 0;
}
#endif

int golden_invoke(const void *const inputs[], void *const outputs[])
{
    if (setting("stale") >= 0) show_model();
    if (setting("chatter") > 0) printf("I (%ld) app: ~5 ms, heap ^ ok\nno line end ", inferences);
    if (inferences == setting("slow")) wait_for(setting("milliseconds"));
    if (inferences == setting("fault")) puts("HardFault at 0x08001234");
    if (inferences == setting("hang")) wait_for(60000);
    if (inferences == setting("exit")) exit(3);
    if (inferences == setting("restart")) longjmp(boot, 1);
    if (inferences == setting("fail")) return puts("Didn't find op for builtin opcode 'MUL'"), -7;
    if (setting("lazy") < 0) compute(inputs[0], outputs[0]);
    ++inferences;
    return 0;
}

int main(int count, char **arguments)
{
    (void)count;
    words = arguments;
    setjmp(boot);
    if (setting("chatter") > 0) fwrite("\0\xff\x1b[0mboot 2.1\r\nlast reset: HardFault\r\n> ", 1, 41, stdout);
    while (setting("stall") > 0 && puts("waiting for wifi") >= 0) wait_for(5);
    return golden_serve();
}
