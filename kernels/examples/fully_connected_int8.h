#ifndef FULLY_CONNECTED_INT8_H
#define FULLY_CONNECTED_INT8_H

#include <stdint.h>

/* One layer with one scale for all its weights. `micro-rt inspect` prints its offsets, multiplier and clamp. */
typedef struct {
    int rows, depth, units;
    const int8_t *weights; /* [units][depth], with zero point 0 */
    const int32_t *bias;   /* [units], or null */
    int32_t input_offset;  /* minus the input's zero point */
    int32_t output_offset; /* the output's zero point */
    int32_t mantissa;      /* the multiplier is mantissa * 2^(exponent - 31) */
    int exponent;
    int32_t low, high; /* the clamp */
} fully_connected_int8_params;

/* From input[rows][depth] to output[rows][units]. */
void fully_connected_int8(const fully_connected_int8_params *params, const int8_t *input, int8_t *output);

#endif
