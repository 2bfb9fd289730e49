/* Replays the vectors of golden.h, without heap or library calls. Written by micro-rt 0.2.0. Do not edit. */
#define GOLDEN_DEFINE_VECTORS
#include "golden.h"
#include "golden_layers.h"

#if defined(GOLDEN_PRINT_LAYERS) && !defined(GOLDEN_PRINT)
#define GOLDEN_PRINT /* the glue cannot tell which vector a generated input is */
#endif

/* A cold function, and all that only it calls, is compiled for size at every level of optimization. */
#ifdef __GNUC__
#define GOLDEN_COLD __attribute__((cold))
#else
#define GOLDEN_COLD
#endif

typedef struct {
    const void *expected; /* all vectors */
    unsigned char *actual;
    long row_bytes;
    long numbers;
    int bits;           /* of one number */
    uint64_t below_nan; /* the largest magnitude that is not NaN; 0 for integers */
} golden_output;

GOLDEN_ALIGNED static unsigned char golden_actual_0[16];

static const golden_output golden_outputs[GOLDEN_OUTPUTS] = {
    {golden_output_0, golden_actual_0, 16, 10, 8, 0},
};

static int golden_vector; /* the one that is running */

static const unsigned char *golden_expected(const golden_output *output)
{
    return (const unsigned char *)output->expected + golden_vector * output->row_bytes;
}

static inline long golden_bytes_of(const golden_output *output)
{
    return (output->numbers * output->bits + 7) / 8;
}

static inline uint32_t golden_checksum_of(const golden_output *output)
{
    return golden_checksum(output->actual, golden_bytes_of(output), output->below_nan == 0x7F800000);
}

/* Tensors are little-endian, and packed types fill each byte from its low bits. */
static uint64_t golden_number(const unsigned char *data, long index, int bits)
{
    uint64_t number = 0;
    int byte;
    if (bits < 8) {
        return ((unsigned)data[index * bits / 8] >> (index * bits % 8)) & ((1u << bits) - 1u);
    }
    for (byte = bits / 8 - 1; byte >= 0; --byte) {
        number = (number << 8) | data[index * (bits / 8) + byte];
    }
    return number;
}

static int golden_is_nan(const golden_output *output, uint64_t number)
{
    const uint64_t sign = (uint64_t)1 << (output->bits - 1);
    return output->below_nan != 0 && (number & ~sign) > output->below_nan;
}

/* Fills the buffer with the inverse of the expected bits, so that an unwritten byte fails. */
static void golden_spoil(const golden_output *output)
{
    long byte;
    for (byte = 0; byte < output->row_bytes; ++byte) {
        output->actual[byte] = (unsigned char)~golden_expected(output)[byte];
    }
}

/* The index of the first number that differs, or -1. Any NaN equals any NaN. */
static long golden_first_difference(const golden_output *output)
{
    long index;
    for (index = 0; index < output->numbers; ++index) {
        const uint64_t expected = golden_number(golden_expected(output), index, output->bits);
        const uint64_t actual = golden_number(output->actual, index, output->bits);
        if (actual != expected && !(golden_is_nan(output, actual) && golden_is_nan(output, expected))) {
            return index;
        }
    }
    return -1;
}

/* An input is a mosaic of random tiles, mixed with noise. Its codes are the `count` numbers from `low` on. */
typedef struct {
    uint32_t key;
    int32_t low;
    uint32_t count;
    uint8_t tile_shift; /* a tile has 2^tile_shift rows and columns */
    uint8_t noise;      /* in sixteenths */
    uint8_t is_extreme; /* only the first code and the last occur */
} golden_recipe;

static const golden_recipe golden_recipes[GOLDEN_VECTORS - GOLDEN_STORED_VECTORS][GOLDEN_INPUTS] = {
    {{0x7A0DEBC9, -128, 256, 0, 16, 0}},
    {{0x68E1EB54, -128, 256, 0, 16, 1}},
    {{0x264FF194, -128, 65, 5, 16, 0}},
    {{0x0DFEF85A, -128, 256, 3, 16, 0}},
    {{0x3488960D, -128, 256, 3, 0, 0}},
    {{0x60D1FD13, -128, 65, 3, 16, 0}},
    {{0x1FADFCFB, -128, 129, 0, 1, 0}},
};

/* 16 random bits. */
static uint32_t golden_random(uint32_t key, uint32_t number)
{
    uint32_t bits = key + number * 0x9E3779B9u;
    bits = (bits ^ bits >> 16) * 0x85EBCA6Bu;
    bits = (bits ^ bits >> 13) * 0xC2B2AE35u;
    return bits >> 16;
}

static int32_t golden_code(int input, uint32_t index, uint32_t columns, uint32_t channels)
{
    const golden_recipe *recipe = &golden_recipes[golden_vector - GOLDEN_STORED_VECTORS][input];
    const uint32_t row = index / channels / columns, column = index / channels % columns;
    const uint32_t tile = ((row >> recipe->tile_shift) * columns + (column >> recipe->tile_shift)) * channels + index % channels;
    uint32_t level = (golden_random(~recipe->key, tile) * (16u - recipe->noise) + golden_random(recipe->key, index) * recipe->noise) >> 4;
    if (recipe->is_extreme) {
        level = level >> 15 ? 0xFFFF : 0;
    }
    return recipe->low + (int32_t)(level * recipe->count >> 16);
}

static const void *golden_generate_0(void)
{
    GOLDEN_ALIGNED static int8_t values[64];
    uint32_t index;
    for (index = 0; index < 64; ++index) {
        values[index] = (int8_t)golden_code(0, index, 8, 1);
    }
    return values;
}

#ifndef GOLDEN_PRINT
#define GOLDEN_LOG(call) (void)0
#else
#define GOLDEN_LOG(call) call

static uint32_t golden_lines; /* printed since the test began */

/* Ends the line with 16 bits of its own CRC-32, so that noise on the wire is never taken for a wrong value. */
static void golden_log_line(char *line)
{
    char *end = line;
    uint32_t crc;
    while (*end != '\0') {
        ++end;
    }
    crc = golden_crc32(line, (long)(end - line));
    *golden_put_number(golden_put_text(end, " #"), crc & 0xFFFF, 16, 4) = '\0';
    ++golden_lines;
    golden_print(line);
}

/* Begins a line with `before`, a number and `after`, and returns its end. Hexadecimal numbers get eight digits. */
static char *golden_put_fact(char *end, const char *before, uint32_t number, uint32_t base, const char *after)
{
    return golden_put_text(golden_put_number(golden_put_text(end, before), number, base, base == 16 ? 8 : 1), after);
}

static char *golden_put_place(char *line, const char *kind, int number, const char *after)
{
    return golden_put_fact(golden_put_fact(line, "vector ", (uint32_t)golden_vector, 10, ""), kind, (uint32_t)number, 10, after);
}

static void golden_log_bytes(const char *kind, int number, const void *data, long bytes)
{
    char line[80];
    long at = 0;
    while (at < bytes) {
        char *end = golden_put_fact(golden_put_place(line, kind, number, ""), " at ", (uint32_t)at, 10, ": ");
        do {
            end = golden_put_number(end, ((const unsigned char *)data)[at], 16, 2);
        } while (++at < bytes && at % 16 != 0);
        *end = '\0';
        golden_log_line(line);
    }
}

/* A large output that is right needs only its checksum, unless that depends on the bits of a NaN. */
static void golden_log_output(int position, int differs)
{
    const golden_output *output = &golden_outputs[position];
    char line[80];
    if (differs || output->row_bytes <= 256 || (output->below_nan != 0 && output->below_nan != 0x7F800000)) {
        golden_log_bytes(" output ", position, output->actual, golden_bytes_of(output));
    } else {
        golden_put_fact(golden_put_place(line, " output ", position, ""), " CRC32: 0x", golden_checksum_of(output), 16, " ok");
        golden_log_line(line);
    }
    if (differs) {
        golden_put_place(line, " output ", position, " DIFFERS");
        golden_log_line(line);
    }
}

static void golden_log_beginning(void)
{
    char line[80];
    golden_lines = 0;
    golden_put_text(line, "selftest of 8 vectors, inputs 0x61E3C392");
    golden_log_line(line);
}

/* Returns the result, which is a failure too if the firmware holds another model. */
static int golden_log_end(int result, int status)
{
    char line[80];
    if (status != 0) {
        golden_put_fact(line, status < 0 ? "invoke failed with status -" : "invoke failed with status ",
                        status < 0 ? 0u - (uint32_t)status : (uint32_t)status, 10, "");
        golden_log_line(line);
    }
    if (golden_probe.model) {
        const uint32_t crc = golden_crc32(golden_probe.model, golden_probe.model_bytes);
        golden_put_fact(line, "model CRC32: 0x", crc, 16, crc == GOLDEN_MODEL_CRC32 ? " ok" : " DIFFERS");
        golden_log_line(line);
        result = result != 0 ? result : crc != GOLDEN_MODEL_CRC32;
    }
    if (golden_probe.arena_used != 0) {
        golden_put_fact(line, "arena used: ", (uint32_t)golden_probe.arena_used, 10, " bytes");
        golden_log_line(line);
    }
    golden_put_fact(golden_put_fact(line, "selftest returned ", (uint32_t)result, 10, ""), " after ", golden_lines, 10, " lines");
    golden_log_line(line);
    return result;
}
#endif

GOLDEN_COLD static void golden_on_tensor(int index, const void *data)
{
    const int at = golden_find_tensor(index), is_first = !golden_probe.has_differed;
    char line[80];
    if (at >= 0 && data) {
        const int differs = golden_check_tensor(golden_vector, at, data, line);
        GOLDEN_LOG(golden_log_line(line));
        if (differs && is_first) {
            GOLDEN_LOG(golden_log_bytes(" tensor ", index, data, golden_tensors[at].bytes));
        }
    }
}

/* Returns the status of the firmware's function. */
static int golden_run_vector(void)
{
    const void *inputs[GOLDEN_INPUTS];
    void *outputs[GOLDEN_OUTPUTS];
    int output, status;

    inputs[0] = golden_vector < GOLDEN_STORED_VECTORS ? golden_input_0[golden_vector] : golden_generate_0();
    for (output = 0; output < GOLDEN_OUTPUTS; ++output) {
        golden_spoil(&golden_outputs[output]);
        outputs[output] = golden_outputs[output].actual;
    }
    golden_probe.on_tensor = golden_on_tensor;
    status = golden_invoke(inputs, outputs);
    golden_probe.on_tensor = 0;
    return status;
}

/* Returns whether an output has differed, in this vector or, as `has_differed` says, before it. */
static int golden_check_outputs(int has_differed)
{
    int output;
    for (output = 0; output < GOLDEN_OUTPUTS; ++output) {
        const long index = golden_first_difference(&golden_outputs[output]);
        GOLDEN_LOG(golden_log_output(output, index >= 0));
#ifdef GOLDEN_REPORT
        if (index >= 0 && !has_differed) {
            golden_report(golden_vector, output, index, golden_outputs[output].actual);
        }
#endif
        has_differed |= index >= 0;
    }
    return has_differed;
}

GOLDEN_COLD int golden_selftest(void)
{
    int status, result, has_differed = 0;

    golden_probe.has_differed = 0;
    GOLDEN_LOG(golden_log_beginning());
    status = 0;
    for (golden_vector = 0; golden_vector < GOLDEN_VECTORS && status == 0; ++golden_vector) {
        status = golden_run_vector();
        has_differed = status == 0 && golden_check_outputs(has_differed);
#ifndef GOLDEN_PRINT
        if (has_differed) {
            break;
        }
#endif
    }
    result = status != 0 ? 2 : has_differed || golden_probe.has_differed;
    GOLDEN_LOG(result = golden_log_end(result, status));
    return result;
}
