// Sobel edge detection in three kernels. Only the first and the last touch memory.
#define WIDTH 160

channel uchar pixels, edges;

kernel void reader(global const uchar *image) {
    write_channel_intel(pixels, image[get_global_id(0)]);
}

// Each result is for the window that ends at the pixel just read.
kernel void sobel(int count) {
    uchar rows[2 * WIDTH + 3] = {0};
    for (int n = 0; n < count; n++) {
        #pragma unroll
        for (int i = 0; i < 2 * WIDTH + 2; i++) rows[i] = rows[i + 1];
        rows[2 * WIDTH + 2] = read_channel_intel(pixels);

        int across = 0, down = 0;
        #pragma unroll
        for (int i = 0; i < 3; i++) {
            int weight = i == 1 ? 2 : 1;
            across += weight * (rows[i * WIDTH + 2] - rows[i * WIDTH]);
            down += weight * (rows[2 * WIDTH + i] - rows[i]);
        }
        write_channel_intel(edges, min(abs(across) + abs(down), 255u));
    }
}

kernel void writer(global uchar *result) {
    result[get_global_id(0)] = read_channel_intel(edges);
}
