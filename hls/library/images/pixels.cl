// Loading, storing and converting pixels (OpenCL C 1.2, section 8.3).
//
// Channels are in the order that memory has them. A raw channel is an int: its integer, or the
// bits of its value as a float.

// The front end fills this in. All but the address, sizes and pitches are constants, so the tests
// on them leave no hardware. A size that the image lacks is 1.
typedef struct {
    global uchar *pixels;
    int3 size;
    uint row_pitch, slice_pitch;
    int axes, channels, channel_bits;
    bool is_signed, is_normalised, is_float;
} __image;

// The bits of a normalised channel that are not its sign.
int __magnitude_bits(__image image) { return image.channel_bits - image.is_signed; }

int __pixel_bits(__image image) { return image.channels * image.channel_bits; }

bool __holds_pixel(__image image, int3 at)
{
    uint3 place = as_uint3(at), size = as_uint3(image.size);
    return place.x < size.x & place.y < size.y & place.z < size.z;
}

global uchar *__pixel_address(__image image, int3 at)
{
    uint index = at.x + at.y * image.row_pitch + at.z * image.slice_pitch;
    return image.pixels + index * (__pixel_bits(image) >> 3);
}

int __unpack_channel(__image image, ulong pixel, int channel)
{
    uint bits = channel < image.channels ? pixel >> channel * image.channel_bits : 0;
    if (image.channel_bits == 8)
        return image.is_signed ? (char)bits : (uchar)bits;
    if (image.channel_bits == 32)
        return bits;
    if (image.is_float)
        return as_int((float)as_half((ushort)bits));
    return image.is_signed ? (short)bits : (ushort)bits;
}

// Outside the image this gives the nearest pixel, or with a `border`, zeros.
int4 __load_pixel(__image image, int3 at, bool border)
{
    global uchar *address = __pixel_address(image, max(min(at, image.size - 1), 0));
    bool blank = border && !__holds_pixel(image, at);
    int bits = __pixel_bits(image);
    if (bits == 128) {
        int4 wide = *(global int4 *)address;
        return blank ? (int4)0 : wide;
    }
    ulong loaded = bits == 8    ? *address
                   : bits == 16 ? *(global ushort *)address
                   : bits == 32 ? *(global uint *)address
                                : *(global ulong *)address;
    ulong pixel = blank ? 0 : loaded;
    return (int4)(__unpack_channel(image, pixel, 0), __unpack_channel(image, pixel, 1),
                  __unpack_channel(image, pixel, 2), __unpack_channel(image, pixel, 3));
}

// Each channel has its bits as memory holds them. Outside the image nothing is stored.
void __store_pixel(__image image, int3 at, int4 channels)
{
    if (!__holds_pixel(image, at))
        return;
    // The test above lets a row's and a slice's number be narrow.
    global uchar *address = __pixel_address(image, (int3)(at.x, at.yz & 0xffff));
    int width = image.channel_bits, bits = __pixel_bits(image);
    ulong4 parts = convert_ulong4(channels) & (1UL << width) - 1;
    ulong pixel = parts.x | parts.y << width;
    if (width < 32)
        pixel |= parts.z << 2 * width | parts.w << 3 * width;
    if (bits == 8)
        *address = pixel;
    else if (bits == 16)
        *(global ushort *)address = pixel;
    else if (bits == 32)
        *(global uint *)address = pixel;
    else if (bits == 64)
        *(global ulong *)address = pixel;
    else
        *(global int4 *)address = channels;
}

// x / (2**bits - 1), correctly rounded. In binary that is the bits of x over and over, so it takes
// no division, and is never a tie.
uint __unit_fraction(uint x, int bits)
{
    int width = bits <= 8 ? 8 : 16;
    uint zeros = bits <= 8 ? clz((uchar)x) : clz((ushort)x);
    uint digits = x << (zeros & width - 1) << 32 - width;
    digits |= digits >> bits;
    if (bits < 16)
        digits |= digits >> 2 * bits;
    uint exponent = 125 + width - bits - zeros;
    return x ? (exponent << 23) + (digits >> 8) + (digits >> 7 & 1) : 0;
}

float __channel_value(__image image, int raw)
{
    if (image.is_float)
        return as_float(raw);
    if (!image.is_normalised)
        return raw;
    int bits = __magnitude_bits(image);
    if (!image.is_signed)
        return as_float(__unit_fraction(raw, bits));
    uint sign = raw & 0x80000000;
    return as_float(sign | __unit_fraction(min(abs(raw), (1u << bits) - 1), bits));
}

float4 __pixel_value(__image image, int4 raw)
{
    return (float4)(__channel_value(image, raw.x), __channel_value(image, raw.y),
                    __channel_value(image, raw.z), __channel_value(image, raw.w));
}

int4 __encode_floats(__image image, float4 values)
{
    if (image.is_float)
        return image.channel_bits == 32 ? as_int4(values)
                                        : convert_int4(as_ushort4(convert_half4_rte(values)));
    if (image.is_normalised)
        values *= (float)((1 << __magnitude_bits(image)) - 1);
    if (image.channel_bits == 8)
        return image.is_signed ? convert_int4(convert_char4_sat_rte(values))
                               : convert_int4(convert_uchar4_sat_rte(values));
    if (image.channel_bits == 16)
        return image.is_signed ? convert_int4(convert_short4_sat_rte(values))
                               : convert_int4(convert_ushort4_sat_rte(values));
    return convert_int4_sat_rte(values);
}

int4 __encode_integers(__image image, int4 values)
{
    if (image.channel_bits == 32)
        return values;
    int most = (1 << __magnitude_bits(image)) - 1;
    return image.is_signed ? clamp(values, ~most, most) : as_int4(min(as_uint4(values), (uint)most));
}

void __write_image(__image image, int3 at, float4 values)
{
    __store_pixel(image, at, __encode_floats(image, values));
}

void __write_image(__image image, int3 at, int4 values)
{
    __store_pixel(image, at, __encode_integers(image, values));
}
