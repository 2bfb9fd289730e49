/* An int8 FULLY_CONNECTED for the Cortex-M55's Helium: 16 multiply-adds an instruction, and four units at a time. */
#include <arm_mve.h>

#include "micro_rt_kernel.h"

/* The offset does not fit into a byte, so it multiplies the sum of the weights instead. */
static int32_t dot(const int8_t *x, int32_t offset, const int8_t *w, int depth)
{
    int32_t products = 0, weights = 0;
    for (; depth >= 16; depth -= 16, x += 16, w += 16) {
        const int8x16_t taps = vldrbq_s8(w);
        products = vmladavaq_s8(products, vldrbq_s8(x), taps);
        weights = vaddvaq_s8(weights, taps);
    }
    if (depth) { /* lanes that are switched off read nothing, and hold 0 */
        const mve_pred16_t lanes = vctp8q((uint32_t)depth);
        const int8x16_t taps = vldrbq_z_s8(w, lanes);
        products = vmladavaq_s8(products, vldrbq_z_s8(x, lanes), taps);
        weights = vaddvaq_s8(weights, taps);
    }
    return (int32_t)((uint32_t)products + (uint32_t)offset * (uint32_t)weights);
}

/* VQRDMULH is TFLM's first rounding. VRSHL takes ties upward, so what is negative first loses 1 if it is to shift. */
static int32x4_t requantize(int32x4_t sums, int32x4_t multipliers, int32x4_t shifts)
{
    const int32x4_t left = vmaxq_s32(shifts, vdupq_n_s32(0)), right = vminq_s32(shifts, vdupq_n_s32(0));
    const int32x4_t high = vqrdmulhq_s32(vshlq_s32(sums, left), multipliers);
    return vrshlq_s32(vqaddq_s32(high, vshrq_n_s32(vandq_s32(high, right), 31)), right);
}

int kernel(const micro_rt_layer *layer, const void *const inputs[], void *const outputs[])
{
    const int8_t *x = inputs[0], *const weights = inputs[1];
    const int32_t *const bias = inputs[2];
    int8_t *y = outputs[0];
    const int units = layer->inputs[1]->shape[0], depth = layer->inputs[1]->shape[1];
    if (layer->inputs[0]->type != MICRO_RT_INT8 || layer->inputs[1]->type != MICRO_RT_INT8 || layer->input_offsets[1]) {
        return MICRO_RT_DECLINED;
    }
    for (int rows = layer->inputs[0]->size / depth; rows > 0; --rows, x += depth, y += units) {
        for (int unit = 0; unit < units; unit += 4) {
            const mve_pred16_t lanes = vctp32q((uint32_t)(units - unit));
            int32_t sums[4] = {0};
            for (int lane = 0; lane < 4 && unit + lane < units; ++lane) {
                sums[lane] = dot(x, layer->input_offsets[0], weights + (unit + lane) * depth, depth);
            }
            int32x4_t codes = vaddq_s32(vldrwq_s32(sums), bias ? vldrwq_z_s32(bias + unit, lanes) : vdupq_n_s32(0));
            codes = requantize(codes, vldrwq_z_s32(layer->output_multipliers + unit, lanes),
                               vldrwq_z_s32(layer->output_shifts + unit, lanes));
            codes = vqaddq_n_s32(codes, layer->output_offset);
            codes = vminq_s32(vmaxq_s32(codes, vdupq_n_s32(layer->low)), vdupq_n_s32(layer->high));
            vstrbq_p_s32(y + unit, codes, lanes);
        }
    }
    return MICRO_RT_OK;
}
