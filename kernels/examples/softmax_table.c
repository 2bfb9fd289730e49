/* An int8 SOFTMAX with one table look-up per element and one division per row, in 32-bit integers.
 * It equals softmax_table.py bit for bit, and can be one step away from a runtime's. */
#include <math.h>

#include "micro_rt_kernel.h"

/* exp(-step * distance) in Q15, where step is beta times the input scale. A firmware does this once, or offline. */
void softmax_table_prepare(uint16_t table[256], double step)
{
    int distance;
    for (distance = 0; distance < 256; ++distance) {
        table[distance] = (uint16_t)(32768 * exp(-step * distance) + 0.5);
    }
}

/* The output has scale 1/256 and zero point -128. A row has fewer than 2^17 elements, so that its total fits. */
void softmax_table(const uint16_t table[256], int rows, int row_size, const int8_t *x, int8_t *y)
{
    for (; rows > 0; --rows, x += row_size, y += row_size) {
        uint32_t total = 0, reciprocal;
        int at, peak = INT8_MIN;
        for (at = 0; at < row_size; ++at) {
            peak = x[at] > peak ? x[at] : peak;
        }
        for (at = 0; at < row_size; ++at) {
            total += table[peak - x[at]];
        }
        reciprocal = UINT32_C(0x80000000) / total;
        for (at = 0; at < row_size; ++at) {
            const int32_t steps = (int32_t)((table[peak - x[at]] * reciprocal + (UINT32_C(1) << 22)) >> 23);
            y[at] = (int8_t)((steps < 255 ? steps : 255) - 128);
        }
    }
}

int kernel(const micro_rt_layer *layer, const void *const inputs[], void *const outputs[])
{
    const micro_rt_tensor *x = layer->inputs[0], *y = layer->outputs[0];
    const int row_size = x->rank ? x->shape[x->rank - 1] : 1;
    const double beta = micro_rt_number(layer, "beta");
    uint16_t table[256];
    if (x->type != MICRO_RT_INT8 || y->type != MICRO_RT_INT8 || y->scale != 1.0f / 256 || y->zero_point != -128 ||
        beta < 0 || row_size < 1 || row_size >= 1 << 17) {
        return MICRO_RT_DECLINED;
    }
    softmax_table_prepare(table, beta * x->scale);
    softmax_table(table, x->size / row_size, row_size, inputs[0], outputs[0]);
    return MICRO_RT_OK;
}
