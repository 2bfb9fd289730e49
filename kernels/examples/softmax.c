/* SOFTMAX with onert-micro's arithmetic, in portable C99. The last bits follow the C library and the compiler. */
#include "softmax.h"

#include <float.h>
#include <math.h>

static int float_row(const softmax_params *params, const float *x, float *y)
{
    float peak = -FLT_MAX, total = 0.0f;
    int at;
    for (at = 0; at < params->row_size; ++at) {
        peak = x[at] > peak ? x[at] : peak;
    }
    for (at = 0; at < params->row_size; ++at) {
        y[at] = expf((x[at] - peak) * params->beta);
        total += y[at];
    }
    if (total == 0.0f) {
        return 1;
    }
    for (at = 0; at < params->row_size; ++at) {
        y[at] /= total;
    }
    return 0;
}

int softmax_float(const softmax_params *params, const float *input, float *output)
{
    int row, failed = 0;
    for (row = 0; row < params->num_rows && !failed; ++row) {
        failed = float_row(params, input + row * params->row_size, output + row * params->row_size);
    }
    return failed;
}

/* Only the exponential is a double. On a Cortex-M4, GCC fuses the first line into one rounding. */
static float weight(const softmax_params *params, int8_t code, float peak)
{
    const float distance = (float)(code - params->input_zp) * params->input_scale - peak;
    return (float)exp((double)distance * (double)params->beta);
}

/* Each weight is computed twice, so that the kernel needs no scratch. */
static void int8_row(const softmax_params *params, const int8_t *x, int8_t *y)
{
    float peak = -FLT_MAX, total = 0.0f;
    int at;
    for (at = 0; at < params->row_size; ++at) {
        const float real = (float)(x[at] - params->input_zp) * params->input_scale;
        peak = real > peak ? real : peak;
    }
    for (at = 0; at < params->row_size; ++at) {
        total += weight(params, x[at], peak);
    }
    for (at = 0; at < params->row_size; ++at) {
        const float probability = weight(params, x[at], peak) / total;
        const float code = roundf(probability / params->output_scale) + (float)params->output_zp;
        y[at] = (int8_t)(code < INT8_MIN ? INT8_MIN : code < INT8_MAX ? code : INT8_MAX);
    }
}

void softmax_int8(const softmax_params *params, const int8_t *input, int8_t *output)
{
    int row;
    for (row = 0; row < params->num_rows; ++row) {
        int8_row(params, input + row * params->row_size, output + row * params->row_size);
    }
}
