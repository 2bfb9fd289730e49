/* Replays the vectors of golden.h, without heap or library calls. Written by micro-rt 0.1.0. Do not edit. */
#define GOLDEN_DEFINE_VECTORS
#include "golden.h"

typedef struct {
    const void *expected; /* all vectors */
    unsigned char *actual;
    long row_bytes;
    long numbers;
    int bits;           /* of one number */
    uint64_t below_nan; /* the largest magnitude that is no NaN; 0 for integers */
} golden_output;

GOLDEN_ALIGNED static unsigned char golden_actual_0[sizeof golden_output_0[0]];

static const golden_output golden_outputs[GOLDEN_OUTPUTS] = {
    {golden_output_0, golden_actual_0, sizeof golden_actual_0, 6, 8, 0},
};

static const unsigned char *golden_expected(const golden_output *output, int vector)
{
    return (const unsigned char *)output->expected + vector * output->row_bytes;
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

/* Fills the buffer with the opposite of each expected bit, so that what is left unwritten fails. */
static void golden_spoil(const golden_output *output, int vector)
{
    const unsigned char *expected = golden_expected(output, vector);
    long byte;
    for (byte = 0; byte < output->row_bytes; ++byte) {
        output->actual[byte] = (unsigned char)~expected[byte];
    }
}

/* The index of the first number that differs, or -1. Any NaN equals any NaN. */
static long golden_first_difference(const golden_output *output, int vector)
{
    long index;
    for (index = 0; index < output->numbers; ++index) {
        const uint64_t expected = golden_number(golden_expected(output, vector), index, output->bits);
        const uint64_t actual = golden_number(output->actual, index, output->bits);
        if (actual != expected && !(golden_is_nan(output, actual) && golden_is_nan(output, expected))) {
            return index;
        }
    }
    return -1;
}

static int golden_test_vector(int vector)
{
    const void *inputs[GOLDEN_INPUTS];
    void *outputs[GOLDEN_OUTPUTS];
    int output;

    inputs[0] = golden_input_0[vector];
    for (output = 0; output < GOLDEN_OUTPUTS; ++output) {
        golden_spoil(&golden_outputs[output], vector);
        outputs[output] = golden_outputs[output].actual;
    }
    if (golden_invoke(inputs, outputs) != 0) {
        return 2;
    }
    for (output = 0; output < GOLDEN_OUTPUTS; ++output) {
        const long index = golden_first_difference(&golden_outputs[output], vector);
        if (index >= 0) {
#ifdef GOLDEN_REPORT
            golden_report(vector, output, index, golden_outputs[output].actual);
#endif
            return 1;
        }
    }
    return 0;
}

int golden_selftest(void)
{
    int result = 0;
    int vector;
    for (vector = 0; vector < GOLDEN_VECTORS && result == 0; ++vector) {
        result = golden_test_vector(vector);
    }
    return result;
}
