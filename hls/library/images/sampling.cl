// Addressing and filtering (OpenCL C 1.2, section 8.2).
//
// Loading a pixel clamps to the edge. That also serves CLK_ADDRESS_NONE and the mirror's seams.

// Normalised channels are filtered as integers with GUARD_BITS after the point, and weights of
// WEIGHT_BITS. That takes a fraction of the area of floats.
#define GUARD_BITS 14
#define WEIGHT_BITS 17
#define ADDRESSING 0xe

// Along one axis, two neighbours and the share of the second: as a float, or in WEIGHT_BITS.
typedef struct {
    int first, second;
    float share;
    int weight;
} __taps;

bool __has_border(int sampler) { return (sampler & ADDRESSING) == CLK_ADDRESS_CLAMP; }

bool __tiles(int sampler, int mode)
{
    return sampler & CLK_NORMALIZED_COORDS_TRUE && (sampler & ADDRESSING) == mode;
}

float __in_pixels(float s, int size, int sampler)
{
    if (__tiles(sampler, CLK_ADDRESS_REPEAT))
        s -= floor(s);
    else if (__tiles(sampler, CLK_ADDRESS_MIRRORED_REPEAT))
        s = fabs(s - 2.0f * rint(0.5f * s));
    return sampler & CLK_NORMALIZED_COORDS_TRUE ? s * size : s;
}

int __wrapped(int index, int size, int sampler)
{
    if (!__tiles(sampler, CLK_ADDRESS_REPEAT))
        return index;
    return index < 0 ? index + size : index >= size ? index - size : index;
}

// An array's layer is never on the border.
int __layer(int index, int size) { return max(min(index, size - 1), 0); }

int __nearest_index(float s, int size, bool is_layer, int sampler)
{
    if (is_layer)
        return __layer(convert_int_sat_rte(s), size);
    return __wrapped(convert_int_sat_rtn(__in_pixels(s, size, sampler)), size, sampler);
}

int4 __read_raw(__image image, int sampler, int3 at)
{
    if (image.axes < 2)
        at.y = __layer(at.y, image.size.y);
    if (image.axes < 3)
        at.z = __layer(at.z, image.size.z);
    return __load_pixel(image, at, __has_border(sampler));
}

int4 __read_raw(__image image, int sampler, float3 at)
{
    int x = __nearest_index(at.x, image.size.x, false, sampler);
    int y = __nearest_index(at.y, image.size.y, image.axes < 2, sampler);
    int z = __nearest_index(at.z, image.size.z, image.axes < 3, sampler);
    return __load_pixel(image, (int3)(x, y, z), __has_border(sampler));
}

__taps __find_taps(__image image, float s, int size, bool is_layer, int sampler)
{
    __taps taps = {0};
    if (is_layer) {
        taps.first = __nearest_index(s, size, true, sampler);
        return taps;
    }
    float u = __in_pixels(s, size, sampler);
    int index;
    if (image.is_float) {
        float below = floor(u - 0.5f);
        index = convert_int_sat(below);
        taps.share = u - 0.5f - below;
    } else {
        // A coordinate whose exponent has no room saturates the conversion without being scaled.
        bool huge = (as_uint(u) & 0x7fffffff) >= as_uint(0x1p64f);
        int fixed = convert_int_sat_rte(huge ? u : as_float(as_uint(u) + (WEIGHT_BITS << 23)));
        index = (fixed >> WEIGHT_BITS - 1) - 1 >> 1;
        taps.weight = (fixed ^ 1 << WEIGHT_BITS - 1) & (1 << WEIGHT_BITS) - 1;
    }
    taps.first = __wrapped(index, size, sampler);
    taps.second = __wrapped(index + 1, size, sampler);
    return taps;
}

int4 __load_tap(__image image, int sampler, int x, int y, int z)
{
    int4 raw = __load_pixel(image, (int3)(x, y, z), __has_border(sampler));
    if (image.is_float)
        return raw;
    // Both of the two least integers stand for -1.
    if (image.is_signed)
        raw = max(raw, 1 - (1 << __magnitude_bits(image)));
    return raw << GUARD_BITS;
}

int4 __blend(__image image, int4 first, int4 second, __taps taps)
{
    if (image.is_float)
        return as_int4((1.0f - taps.share) * as_float4(first) + taps.share * as_float4(second));
    return first + convert_int4(convert_long4(second - first) * taps.weight >> WEIGHT_BITS);
}

int4 __filter_row(__image image, int sampler, __taps x, int y, int z)
{
    int4 first = __load_tap(image, sampler, x.first, y, z);
    return __blend(image, first, __load_tap(image, sampler, x.second, y, z), x);
}

int4 __filter_slice(__image image, int sampler, __taps x, __taps y, int z)
{
    int4 first = __filter_row(image, sampler, x, y.first, z);
    if (image.axes < 2)
        return first;
    return __blend(image, first, __filter_row(image, sampler, x, y.second, z), y);
}

// Divides by 2**bits - 1 as __unit_fraction does, so that a pixel's centre gives just its value.
float __filtered_value(__image image, int filtered)
{
    if (image.is_float)
        return as_float(filtered);
    int bits = __magnitude_bits(image);
    long digits = (long)filtered << 48 - GUARD_BITS - bits;
    digits += digits >> bits;
    digits += digits >> 2 * bits;
    if (bits <= 8)
        digits += digits >> 4 * bits;
    return filtered ? as_float(as_uint((float)digits) - (48 << 23)) : 0.0f;
}

float4 __read_floats(__image image, int sampler, int3 at)
{
    return __pixel_value(image, __read_raw(image, sampler, at));
}

float4 __read_floats(__image image, int sampler, float3 at)
{
    if (!(sampler & CLK_FILTER_LINEAR && (image.is_float || image.is_normalised)))
        return __pixel_value(image, __read_raw(image, sampler, at));
    __taps x = __find_taps(image, at.x, image.size.x, false, sampler);
    __taps y = __find_taps(image, at.y, image.size.y, image.axes < 2, sampler);
    __taps z = __find_taps(image, at.z, image.size.z, image.axes < 3, sampler);
    int4 sum = __filter_slice(image, sampler, x, y, z.first);
    if (image.axes == 3)
        sum = __blend(image, sum, __filter_slice(image, sampler, x, y, z.second), z);
    return (float4)(__filtered_value(image, sum.x), __filtered_value(image, sum.y),
                    __filtered_value(image, sum.z), __filtered_value(image, sum.w));
}
