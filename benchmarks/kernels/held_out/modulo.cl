kernel void modulo(global uint *keys, ushort buckets)
{
    uint h = keys[get_global_id(0)];
    h = (h ^ h >> 16) * 0x45D9F3Bu;
    keys[get_global_id(0)] = (h ^ h >> 16) % buckets;
}
