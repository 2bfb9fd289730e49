/* A float FULLY_CONNECTED in the order of TFLM and onert-micro, in portable C99: taps from the first, the bias last. */
#include "fully_connected_float.h"

/* On a Cortex-M4, GCC fuses each step into one rounding, unless it is told -std=c99 or -ffp-contract=off. */
static float dot(const float *x, const float *w, int depth)
{
    float sum = 0.0f;
    int tap;
    for (tap = 0; tap < depth; ++tap) {
        sum += x[tap] * w[tap];
    }
    return sum;
}

void fully_connected_float(const fully_connected_float_params *params, const float *input, float *output)
{
    int row, unit;
    for (row = 0; row < params->rows; ++row) {
        for (unit = 0; unit < params->units; ++unit) {
            const float sum = dot(input + row * params->depth, params->weights + unit * params->depth, params->depth);
            const float y = sum + (params->bias ? params->bias[unit] : 0.0f);
            output[row * params->units + unit] = y < params->low ? params->low : y > params->high ? params->high : y;
        }
    }
}
