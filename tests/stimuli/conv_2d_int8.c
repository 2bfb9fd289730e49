/* An int8 CONV_2D of one image with the arithmetic of TFLM, and four ways to break it. layer.h describes the layer. */
#include <stdint.h>

#include "golden.h"
#include "layer.h"

enum { NONE, SINGLE_ROUNDING, TIES_UPWARD, LAST_TAP_DROPPED, FIRST_TAP_DROPPED };
static int fault;

static int64_t floor_shift(int64_t x, int bits)
{
    return x >= 0 ? x >> bits : -((-x - 1) >> bits) - 1;
}

static int64_t requantize(int32_t sum, int32_t mantissa, int shift)
{
    const int64_t product = (int64_t)sum * mantissa, half = (int64_t)1 << (shift - 1);
    const int64_t high = floor_shift(product + ((int64_t)1 << 30), 31);
    if (fault == SINGLE_ROUNDING) {
        return floor_shift(product + (half << 31), 31 + shift);
    }
    return high >= 0 || fault == TIES_UPWARD ? floor_shift(high + half, shift) : -((half - high) >> shift);
}

int golden_invoke(const void *const inputs[], void *const outputs[])
{
    const int8_t *input = inputs[0];
    int8_t *output = outputs[0];
    const int taps = FILTER_HEIGHT * FILTER_WIDTH * DEPTH;
    for (int at = 0; at < OUTPUT_HEIGHT * OUTPUT_WIDTH * UNITS; ++at) {
        const int unit = at % UNITS, pixel = at / UNITS;
        int32_t sum = bias[unit];
        for (int tap = fault == FIRST_TAP_DROPPED; tap < taps - (fault == LAST_TAP_DROPPED); ++tap) {
            const int y = pixel / OUTPUT_WIDTH * STRIDE - TOP + tap / DEPTH / FILTER_WIDTH * DILATION;
            const int x = pixel % OUTPUT_WIDTH * STRIDE - LEFT + tap / DEPTH % FILTER_WIDTH * DILATION;
            if (y >= 0 && y < HEIGHT && x >= 0 && x < WIDTH) {
                sum += (input[(y * WIDTH + x) * DEPTH + tap % DEPTH] - INPUT_ZERO) * weights[unit * taps + tap];
            }
        }
        const int64_t code = requantize(sum, mantissas[unit], shifts[unit]) + OUTPUT_ZERO;
        output[at] = (int8_t)(code < LOW ? LOW : code > HIGH ? HIGH : code);
    }
    return 0;
}

/* The argument is the number of the fault. */
int main(int count, char **arguments)
{
    fault = arguments[count - 1][0] - '0';
    return golden_selftest();
}
