kernel void crc32(global const uchar *bytes, uint length, global uint *sums)
{
    uint crc = ~0u, first = get_global_id(0) * length;
    for (uint at = 0; at < length; at++) {
        crc ^= bytes[first + at];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320u : 0);
    }
    sums[get_global_id(0)] = ~crc;
}
