/* An int8 FULLY_CONNECTED for the DSP extension of the Cortex-M4 and M7, in which SMLAD does two multiply-adds. */
#include <arm_acle.h>

#include "micro_rt_kernel.h"

/* One LDR, which needs no alignment. A cast to a word pointer would allow LDRD, which does. */
static int32_t four_bytes(const int8_t *from)
{
    int32_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

/* Bytes 1 and 3 as two halves. The instruction can rotate its operand, but GCC does not ask it to. */
static int16x2_t odd_bytes(int32_t word)
{
    int16x2_t halves;
    __asm__("sxtb16 %0, %1, ror #8" : "=r"(halves) : "r"(word));
    return halves;
}

/* Rounds twice, as TFLM does: first with ties upward, then with ties away from zero. */
static int8_t requantize(const micro_rt_layer *layer, int unit, int32_t sum)
{
    const int shift = layer->output_shifts[unit], left = shift > 0 ? shift : 0, right = left - shift;
    const int64_t product = (int64_t)(int32_t)((uint32_t)sum << left) * layer->output_multipliers[unit];
    const int32_t high = (int32_t)((product + (1 << 30)) >> 31), mask = (int32_t)((1u << right) - 1);
    const int32_t code = __qadd((high >> right) + ((high & mask) > (mask >> 1) + (high < 0)), layer->output_offset);
    return (int8_t)(code < layer->low ? layer->low : code > layer->high ? layer->high : code);
}

/* Two units share each unpacked input. Kept out of line, so that the loop has all the registers. */
__attribute__((noinline)) static void add_products(const int8_t *x, int32_t offset, const int8_t *w0, const int8_t *w1,
                                                   int depth, int32_t sums[2])
{
    const int16x2_t offsets = (int16x2_t)((uint16_t)offset * 0x10001u);
    const int8_t *const end_of_words = x + (depth & ~3);
    int32_t sum0 = sums[0], sum1 = sums[1];
    for (; x != end_of_words; x += 4, w0 += 4, w1 += 4) {
        const int32_t inputs = four_bytes(x), first = four_bytes(w0), second = four_bytes(w1);
        const int16x2_t even = __sxtab16(offsets, inputs), odd = __sadd16(offsets, odd_bytes(inputs));
        sum0 = __smlad(odd, odd_bytes(first), __smlad(even, __sxtb16(first), sum0));
        sum1 = __smlad(odd, odd_bytes(second), __smlad(even, __sxtb16(second), sum1));
    }
    for (int tap = 0; tap < (depth & 3); ++tap) { /* a word here would reach past the end */
        sum0 = (int32_t)((uint32_t)sum0 + (uint32_t)((x[tap] + offset) * w0[tap]));
        sum1 = (int32_t)((uint32_t)sum1 + (uint32_t)((x[tap] + offset) * w1[tap]));
    }
    sums[0] = sum0;
    sums[1] = sum1;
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
        for (int unit = 0; unit < units; unit += 2) {
            const int other = unit + 1 < units ? unit + 1 : unit; /* an odd last unit is its own partner */
            int32_t sums[2] = {bias ? bias[unit] : 0, bias ? bias[other] : 0};
            add_products(x, layer->input_offsets[0], weights + unit * depth, weights + other * depth, depth, sums);
            y[unit] = requantize(layer, unit, sums[0]);
            y[other] = requantize(layer, other, sums[1]);
        }
    }
    return MICRO_RT_OK;
}
