// options:
// run: [[1], [1], [0], 688909, "u4[35] u4[35] u4[35] u4#4 i4:12 i4:0"]
typedef uint T;
kernel void k(global const T *in, global T *g, global T *h, global T *out, int n, int m)
{
int item = 0;
T a = 1;
T b = 0;
T c = 0;
for (int i = 0; i < n; i++) {
a -= in[i + 2];
b = in[i + 1] + b;
c = b + a;
}
out[4 * item + 0] = c;
}
