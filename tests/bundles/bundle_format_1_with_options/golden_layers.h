/* The checksum of every layer, for the self-test. Written by micro-rt 0.2.0. Do not edit. */
#ifndef GOLDEN_LAYERS_H_INCLUDED
#define GOLDEN_LAYERS_H_INCLUDED

#include <stdint.h>

#include "golden.h"

#define GOLDEN_TENSORS 7

/* The inputs, then what each layer writes. `index` is the tensor's in the model. */
static const struct {
    char place[8];
    char is_float32;
    int index;
    long bytes;
} golden_tensors[GOLDEN_TENSORS] = {
    {"input 0", 0, 0, 64}, /* int8[1,8,8,1] */
    {"layer 0", 0, 8, 512}, /* CONV_2D int8[1,8,8,8] */
    {"layer 1", 0, 9, 512}, /* DEPTHWISE_CONV_2D int8[1,8,8,8] */
    {"layer 2", 0, 10, 128}, /* MAX_POOL_2D int8[1,4,4,8] */
    {"layer 3", 0, 11, 128}, /* RESHAPE int8[1,128] */
    {"layer 4", 0, 12, 10}, /* FULLY_CONNECTED int8[1,10] */
    {"layer 5", 0, 13, 10}, /* SOFTMAX int8[1,10] */
};

static const uint32_t golden_checksums[GOLDEN_VECTORS][GOLDEN_TENSORS] = {
    { /* 0 */
        0x14E2922A, 0xD3AAC68E, 0x4DF4B7A6, 0x1073009B, 0x1073009B, 0x3E5A6302, 0x9DA22180,
    },
    { /* 1 */
        0x1F86A53A, 0x5877C111, 0x7AF4F66B, 0x736AE9C0, 0x736AE9C0, 0xABF76F53, 0xA0D7CC39,
    },
    { /* 2 */
        0x5DE83358, 0x123D2534, 0x5B2B40DF, 0x096B0C33, 0x096B0C33, 0xF280168A, 0x991289F5,
    },
    { /* 3 */
        0x5C070EC9, 0x093588DB, 0x32414216, 0x8EE563CE, 0x8EE563CE, 0x35BD6A7B, 0x1B14105A,
    },
    { /* 4 */
        0x74355E92, 0x15A5A22E, 0x61631748, 0xCE0076D2, 0xCE0076D2, 0xAFC283CA, 0xDE3E7727,
    },
    { /* 5 */
        0xDE81D6D6, 0xC2CDD38E, 0x7E97D0BD, 0x74AB41D0, 0x74AB41D0, 0x2EE0E010, 0xC5CD10A3,
    },
    { /* 6 */
        0x48F1BC67, 0x8FFDA556, 0x7DCDE4B5, 0xCD110C11, 0xCD110C11, 0x9676215F, 0x35833FCB,
    },
    { /* 7 */
        0xFC640302, 0x0FEA2683, 0xB1A6D46F, 0x39C989D3, 0x39C989D3, 0xBD1BEF9D, 0x8A849151,
    },
};

/* The position in these tables of the tensor with this index, or -1. */
static inline int golden_find_tensor(int index)
{
    int at = GOLDEN_TENSORS - 1;
    while (at >= 0 && golden_tensors[at].index != index) {
        --at;
    }
    return at;
}

/* Writes the line of the tensor at this position. Returns whether the tensor differs, which fails the self-test. */
static inline int golden_check_tensor(int vector, int at, const void *data, char *line)
{
    const uint32_t crc = golden_checksum(data, golden_tensors[at].bytes, golden_tensors[at].is_float32);
    const int differs = crc != golden_checksums[vector][at];
    char *end = golden_put_number(golden_put_text(line, "vector "), (uint32_t)vector, 10, 1);
    end = golden_put_text(golden_put_text(end, " "), golden_tensors[at].place);
    end = golden_put_number(golden_put_text(end, " tensor "), (uint32_t)golden_tensors[at].index, 10, 1);
    end = golden_put_number(golden_put_text(end, " CRC32: 0x"), crc, 16, 8);
    golden_put_text(end, differs ? " DIFFERS" : " ok");
    golden_probe.has_differed |= differs;
    return differs;
}

/* Prints the line of the tensor with this index, which must not have been overwritten yet.
 * Returns 0 if it is as predicted, 1 if it differs, and -1 if the bundle has no such vector or tensor. */
static inline int golden_print_tensor(int vector, int index, const void *data)
{
    const int at = golden_find_tensor(index);
    char line[80];
    int differs;
    if (at < 0 || vector < 0 || vector >= GOLDEN_VECTORS || !data) {
        return -1;
    }
    differs = golden_check_tensor(vector, at, data, line);
    golden_print(line);
    return differs;
}

/* Prints all lines after a run that has preserved its tensors. `find` gives a tensor's data, or null to leave it out.
 * Returns the number of tensors that differ. */
static inline int golden_print_layers(int vector, const void *(*find)(int index))
{
    int at, differing = 0;
    for (at = 0; at < GOLDEN_TENSORS; ++at) {
        const int index = golden_tensors[at].index;
        differing += golden_print_tensor(vector, index, find(index)) == 1;
    }
    return differing;
}

#endif /* GOLDEN_LAYERS_H_INCLUDED */
