/* An int8 FULLY_CONNECTED with TFLM's arithmetic, in portable C99. */
#include "fully_connected_int8.h"

/* Division by 2^bits, toward minus infinity. C leaves >> of a negative number to the compiler. */
static int64_t floor_shift(int64_t x, int bits)
{
    return x >= 0 ? x >> bits : -((-x - 1) >> bits) - 1;
}

/* x * mantissa * 2^(exponent - 31), rounded twice: first with ties upward, then with ties away from zero. */
static int64_t requantize(int32_t x, int32_t mantissa, int exponent)
{
    const int left = exponent > 0 ? exponent : 0;
    const int right = exponent > 0 ? 0 : -exponent;
    const int64_t product = (int64_t)x * ((int64_t)1 << left) * mantissa;
    const int64_t high = floor_shift(product + ((int64_t)1 << 30), 31);
    const int64_t half = ((int64_t)1 << right) >> 1;
    return high >= 0 ? (high + half) >> right : -((half - high) >> right);
}

void fully_connected_int8(const fully_connected_int8_params *params, const int8_t *input, int8_t *output)
{
    int row, unit, tap;
    for (row = 0; row < params->rows; ++row) {
        for (unit = 0; unit < params->units; ++unit) {
            const int8_t *x = input + row * params->depth;
            const int8_t *w = params->weights + unit * params->depth;
            int32_t sum = params->bias ? params->bias[unit] : 0;
            int64_t y;
            for (tap = 0; tap < params->depth; ++tap) {
                sum += (x[tap] + params->input_offset) * w[tap];
            }
            y = requantize(sum, params->mantissa, params->exponent) + params->output_offset;
            y = y < params->low ? params->low : y > params->high ? params->high : y;
            output[row * params->units + unit] = (int8_t)y;
        }
    }
}
