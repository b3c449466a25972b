kernel void mix_audio(global const short *voice, short gain, global short *bus)
{
    size_t at = get_global_id(0);
    bus[at] = add_sat(bus[at], (short)(voice[at] * gain >> 15));
}
