// options:
// run: [[1], [1], [0], 743014, "u1:100 u1:1 u4[256] u4[409] u4*1 u4[1]"]
kernel void k(uchar n, uchar m, global const uint *in0, global uint *own0, uint given, global uint *out)
{
    const int item = 0, items = 1, me = 0, crowd = 1;
    uint seen = 1;
    uint rom4[3];
    rom4[0] = (1); rom4[1] = (1); rom4[2] = ((uint)0xffffff);
    for (int i5 = n; i5-- > 0;) {
        seen = seen * 3 + ((uint)((private const uchar *)&rom4[(i5 + 1) % 3])[(1) % 4] << 0);
    }
    out[item] = seen;
}
