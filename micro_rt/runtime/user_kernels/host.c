/* The program around a user's kernel: it runs one layer on many vectors.
 *
 * The request comes on standard input, from c_request.py, as blocks that each begin with their length. The reply, on
 * standard output, has the outputs of each finished vector. Every vector runs twice, with other bytes around the
 * buffers and in the outputs, so that no stray or missing write can hide behind the value that it happens to have.
 */
#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200112L /* for fdopen, under -std=c99 */
#endif
#include <stdio.h>
#include <stdlib.h>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#else
#include <unistd.h>
#endif

#include "micro_rt_kernel.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define GUARD 0
#endif
#endif
#ifndef GUARD
#ifdef __SANITIZE_ADDRESS__
#define GUARD 0 /* the sanitizer has guards of its own, and names the line */
#else
#define GUARD 4096
#endif
#endif

enum { EXIT_VIOLATION = 90, EXIT_DECLINED = 91, EXIT_HOST = 92 };

typedef struct {
    unsigned char *data; /* between two guards */
    unsigned char *copy; /* an input as it was given, or an output of the first run */
    size_t bytes;
} buffer;

extern micro_rt_kernel *const micro_rt_entry; /* defined apart, so that no name here can clash with the kernel's */

static FILE *request, *reply;

static void require(int condition)
{
    if (!condition) {
        perror("micro-rt's host program");
        exit(EXIT_HOST);
    }
}

static void *allocate(size_t bytes)
{
    void *memory = calloc(bytes ? bytes : 1, 1);
    require(memory != NULL);
    return memory;
}

static void take(void *destination, size_t bytes)
{
    require(fread(destination, 1, bytes, request) == bytes);
}

static int32_t integer(void)
{
    int32_t value;
    take(&value, sizeof value);
    return value;
}

static double real(void)
{
    double value;
    take(&value, sizeof value);
    return value;
}

static void *block(void)
{
    const size_t bytes = (size_t)integer();
    void *memory = bytes ? allocate(bytes) : NULL;
    if (memory) {
        take(memory, bytes);
    }
    return memory;
}

static const micro_rt_tensor *const *read_tensors(int32_t count, buffer *buffers)
{
    const micro_rt_tensor **tensors = allocate((size_t)count * sizeof *tensors);
    int32_t i;
    for (i = 0; i < count; ++i) {
        micro_rt_tensor *tensor = allocate(sizeof *tensor);
        buffers[i].bytes = (size_t)integer();
        buffers[i].data = (unsigned char *)allocate(buffers[i].bytes + 2 * GUARD) + GUARD;
        buffers[i].copy = allocate(buffers[i].bytes);
        tensor->type = integer();
        tensor->is_constant = integer();
        tensor->size = integer();
        tensor->rank = integer();
        tensor->zero_point = integer();
        tensor->scale_count = integer();
        tensor->axis = integer();
        tensor->scale = (float)real();
        tensor->shape = block();
        tensor->scales = block();
        tensor->zero_points = block();
        tensors[i] = tensor;
    }
    return tensors;
}

static const micro_rt_option *const *read_options(int32_t count)
{
    const micro_rt_option **options = allocate((size_t)count * sizeof *options);
    int32_t i;
    for (i = 0; i < count; ++i) {
        micro_rt_option *option = allocate(sizeof *option);
        option->name = block();
        option->text = block();
        option->number = real();
        options[i] = option;
    }
    return options;
}

/* Returns the buffers of the inputs, followed by those of the outputs. */
static buffer *read_layer(micro_rt_layer *layer)
{
    buffer *buffers;
    layer->operator_name = block();
    layer->rounding = block();
    layer->index = integer();
    layer->input_count = integer();
    layer->output_count = integer();
    layer->option_count = integer();
    take(layer->window, sizeof layer->window);
    take(layer->stride, sizeof layer->stride);
    take(layer->dilation, sizeof layer->dilation);
    take(layer->padding, sizeof layer->padding);
    layer->left_shift = integer();
    layer->diff_min = integer();
    layer->output_offset = integer();
    layer->low = integer();
    layer->high = integer();
    layer->float_low = (float)real();
    layer->float_high = (float)real();
    layer->input_offsets = block();
    layer->input_multipliers = block();
    layer->input_shifts = block();
    layer->output_multipliers = block();
    layer->output_shifts = block();
    buffers = allocate((size_t)(layer->input_count + layer->output_count) * sizeof *buffers);
    layer->inputs = read_tensors(layer->input_count, buffers);
    layer->outputs = read_tensors(layer->output_count, buffers + layer->input_count);
    layer->options = read_options(layer->option_count);
    return buffers;
}

/* The last line on standard error tells what the kernel did. */
static void violation(const char *before, long number, const char *after, const char *kind, int position)
{
    fflush(stdout);
    fprintf(stderr, "\n%s%ld%s %s %d\n", before, number, after, kind, position);
    exit(EXIT_VIOLATION);
}

static void check_guards(const buffer *each, int fill, const char *kind, int position)
{
    long i;
    for (i = 0; i < GUARD; ++i) {
        if (each->data[each->bytes + (size_t)i] != fill) {
            violation("writes past the end, to byte ", (long)each->bytes + i, " of", kind, position);
        }
        if (each->data[-1 - i] != fill) {
            violation("writes before the start, to byte ", -1 - i, " of", kind, position);
        }
    }
}

static void check_contents(const buffer *each, const char *action, const char *kind, int position)
{
    long i = 0;
    if (memcmp(each->data, each->copy, each->bytes) != 0) {
        while (each->data[i] == each->copy[i]) {
            ++i;
        }
        violation(action, i, " of", kind, position);
    }
}

static void run(const micro_rt_layer *layer, const buffer *buffers, void *const *pointers, int fill)
{
    const int inputs = layer->input_count, all = inputs + layer->output_count;
    int i, status;
    for (i = 0; i < all; ++i) {
        memset(buffers[i].data - GUARD, fill, buffers[i].bytes + 2 * GUARD);
        if (i < inputs) {
            memcpy(buffers[i].data, buffers[i].copy, buffers[i].bytes);
        }
    }
    status = micro_rt_entry(layer, (const void *const *)pointers, pointers + inputs);
    if (status != MICRO_RT_OK) {
        fflush(stdout);
        if (status != MICRO_RT_DECLINED) {
            fprintf(stderr, "\nreturns the status %d\n", status);
        }
        exit(status == MICRO_RT_DECLINED ? EXIT_DECLINED : EXIT_VIOLATION);
    }
    for (i = 0; i < inputs; ++i) {
        check_guards(&buffers[i], fill, "input", i);
        check_contents(&buffers[i], "writes to byte ", "input", i);
    }
    for (i = inputs; i < all; ++i) {
        check_guards(&buffers[i], fill, "output", i - inputs);
    }
}

/* Points standard input and output at the log, so that a kernel that reads or prints cannot disturb the messages. */
static void open_streams(void)
{
#ifdef _WIN32
    _setmode(0, _O_BINARY);
    _setmode(1, _O_BINARY);
#endif
    request = fdopen(dup(0), "rb");
    reply = fdopen(dup(1), "wb");
    require(request && reply && dup2(2, 1) >= 0 && dup2(2, 0) >= 0);
    setvbuf(stdout, NULL, _IONBF, 0); /* what the kernel prints must outlive a crash */
}

int main(void)
{
    static micro_rt_layer layer; /* static, so that a leak checker finds all memory in reach */
    static buffer *buffers;
    static void **pointers;
    int32_t vector, vectors;
    int i, inputs, all;
    open_streams();
    buffers = read_layer(&layer);
    inputs = layer.input_count;
    all = inputs + layer.output_count;
    pointers = allocate((size_t)all * sizeof *pointers);
    for (i = 0; i < all; ++i) {
        pointers[i] = i < inputs && layer.inputs[i]->type == MICRO_RT_ABSENT ? NULL : buffers[i].data;
    }
    for (vector = 0, vectors = integer(); vector < vectors; ++vector) {
        for (i = 0; i < inputs; ++i) {
            if (vector == 0 || !layer.inputs[i]->is_constant) {
                take(buffers[i].copy, buffers[i].bytes);
            }
        }
        run(&layer, buffers, pointers, 0x5A);
        for (i = inputs; i < all; ++i) {
            memcpy(buffers[i].copy, buffers[i].data, buffers[i].bytes);
        }
        run(&layer, buffers, pointers, 0xA5);
        for (i = inputs; i < all; ++i) {
            check_contents(&buffers[i], "leaves unwritten, or computes from memory outside its inputs, byte ", "output",
                           i - inputs);
            require(fwrite(buffers[i].data, 1, buffers[i].bytes, reply) == buffers[i].bytes);
        }
    }
    require(fclose(reply) == 0);
    return 0;
}
