#ifndef SOFTMAX_H
#define SOFTMAX_H

#include <stdint.h>

/* One layer. `micro-rt inspect --target onert-micro` prints these fields. The float kernel uses the first three. */
typedef struct {
    float beta;
    int num_rows, row_size;
    float input_scale, output_scale;
    int input_zp, output_zp;
} softmax_params;

/* From input[num_rows][row_size] to an output of that shape. Returns 0, or 1 at a row that sums to zero. */
int softmax_float(const softmax_params *params, const float *input, float *output);

/* The same on codes: it dequantizes, computes in floating point, and rounds ties away from zero. */
void softmax_int8(const softmax_params *params, const int8_t *input, int8_t *output);

#endif
